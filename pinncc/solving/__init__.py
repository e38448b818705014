"""The strategies behind `solve`: Gauss-Newton on the output layer, piece by piece. No sympy."""
