"""Everything that a generated solver needs. Nothing here imports sympy or Jinja."""
