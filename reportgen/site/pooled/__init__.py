"""The pages of a study pooled across sites."""
