"""The pages of a factorial study."""
