"""Models that can be written down: fitting them, publishing them, and testing those of other studies."""
