"""Writing a release into a site, and opening it again."""
