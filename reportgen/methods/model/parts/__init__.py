"""What several of these methods share, and the longer parts of single ones. No module here is a method."""
