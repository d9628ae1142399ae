"""The page that compares two releases."""
