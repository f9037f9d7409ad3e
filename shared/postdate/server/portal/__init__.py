"""What a customer can see and do through a portal link. Its messages are for customers, so they use plain words."""
