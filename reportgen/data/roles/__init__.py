"""What a column is for, where that shows only beside the other columns. Values decide first, and names second."""
