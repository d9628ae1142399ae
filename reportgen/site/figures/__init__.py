"""Figures and tables, for any page to use."""
