"""The study file. Imports no numeric library, so that its errors come at once."""
