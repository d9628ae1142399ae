"""Models that the user fitted beforehand. Each must be given exactly what it was fitted on."""
