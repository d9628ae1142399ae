"""What this machine offers to steps and pages alike: a cache, and processes."""
