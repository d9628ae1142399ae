"""Methods for a time to event."""
