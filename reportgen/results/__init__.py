"""The gated tables, and the view of them that pages read."""
