"""Admissibility: what must hold of a trial solution, and the report of whether it does."""
