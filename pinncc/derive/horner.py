"""Rewrites a polynomial to need few multiplications."""

from collections import Counter

import sympy as sp


def horner(polynomial: sp.Expr) -> sp.Expr:
    """Greedily factors out the symbol that most terms share."""
    return _nested(list(sp.Add.make_args(sp.expand(polynomial))))


def _nested(terms: list[sp.Expr]) -> sp.Expr:
    counts = Counter(symbol for term in terms for symbol in term.free_symbols)
    shared = max(sorted(counts, key=str), key=counts.__getitem__, default=None)
    if shared is None or counts[shared] < 2:
        return sp.Add(*terms)
    inside = [term / shared for term in terms if term.has(shared)]
    return shared * _nested(inside) + _nested([term for term in terms if not term.has(shared)])
