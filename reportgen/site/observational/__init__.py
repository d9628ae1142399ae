"""The pages of an observational study."""
