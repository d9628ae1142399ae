"""Study reports as static sites: what drives an outcome, how, and how sure that is."""

__version__ = "0.1.0"
