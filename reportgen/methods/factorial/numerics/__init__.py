"""What the factorial methods share. No module here is a method."""
