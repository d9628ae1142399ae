"""Methods that describe the data alone."""
