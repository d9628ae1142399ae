"""Methods that regress the outcome on features."""
