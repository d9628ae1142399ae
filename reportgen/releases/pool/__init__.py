"""Several sites' releases as one study."""
