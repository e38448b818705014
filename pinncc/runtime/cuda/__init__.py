"""Training on a GPU. Only `gpu` imports numba-cuda, and only when it is asked to."""
