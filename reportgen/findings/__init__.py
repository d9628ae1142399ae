"""Tables to plain sentences."""
