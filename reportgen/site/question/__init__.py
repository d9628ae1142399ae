"""The answer to a stated question, with which an observational report opens."""
