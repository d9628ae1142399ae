"""The answer to a stated question: Table 1 by exposure, and multivariable regressions."""
