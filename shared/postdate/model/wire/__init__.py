"""What the API accepts and answers."""
