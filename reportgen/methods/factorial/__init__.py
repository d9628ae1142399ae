"""Methods for a simulation whose factors were set."""
