"""The compiled part of `solve` for one input. It does not depend on the problem."""
