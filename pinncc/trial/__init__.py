"""The trial solution u = lift + phi * N, built from the conditions."""
