"""Methods that score or explain a fitted model."""
