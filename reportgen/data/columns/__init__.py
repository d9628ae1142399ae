"""Cells to types and roles."""
