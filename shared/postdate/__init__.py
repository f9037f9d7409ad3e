"""POST this payload to this URL at this time."""
