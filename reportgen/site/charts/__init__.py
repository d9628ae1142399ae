"""One builder for each shape of chart."""
