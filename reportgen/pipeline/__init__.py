"""From a Study to Results."""
