"""A release in the forms that people send."""
