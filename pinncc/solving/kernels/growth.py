"""Is a window short enough for the fastest growing mode?

On a long window, collocation damps every fast mode, also one that should grow. A solution that
lies dormant and then grows would be missed, and so would its error.
"""

import numpy as np

from pinncc.runtime.compiled import helper
from pinncc.runtime.memory import Array
from pinncc.solving.kernels.lu import factorise, substitute
from pinncc.solving.kernels.window import System, partials_of

MOST_GROWTH = 10  # e-foldings in one window


@helper
def _double(change: Array, share: float, product: Array) -> None:
    """change = 2 * share * change + share^2 * change^2; with share = 1, that squares I + change."""
    size = len(change)
    for i in range(size):
        for j in range(size):
            product[i, j] = 2 * share * change[i, j]
        for k in range(size):
            factor = share * share * change[i, k]
            for j in range(size):
                product[i, j] += factor * change[k, j]
    for i in range(size):
        for j in range(size):
            change[i, j] = product[i, j]


@helper
def grows_too_fast(system: System, node: int, length: float) -> bool:
    """With A the linearised equation as a first-order system, the trace of exp(length A) is the
    sum of the modes' growth factors."""
    unknowns, partials = len(system.orders), partials_of(system)
    first = np.zeros(unknowns + 1, np.int64)
    for unknown in range(unknowns):
        first[unknown + 1] = first[unknown] + system.orders[unknown]
    states, pivots = first[unknowns], np.empty(unknowns, np.int64)
    leading, lower = np.zeros((unknowns, unknowns)), np.zeros((states, unknowns))
    for p in range(len(partials)):
        equation, unknown, derivative = (
            system.partials[p, 0],
            system.partials[p, 1],
            system.partials[p, 2],
        )
        if derivative == system.orders[unknown]:
            leading[unknown, equation] = partials[p, node]
        else:
            lower[first[unknown] + derivative, equation] = -partials[p, node]
    if not factorise(leading, pivots):
        return False
    change, product, norm = np.zeros((states, states)), np.empty((states, states)), 0.0
    for state in range(states):
        substitute(leading, pivots, lower[state])
        for unknown in range(unknowns):
            for row in range(first[unknown], first[unknown + 1]):
                last = row == first[unknown + 1] - 1
                change[row, state] = length * (lower[state, unknown] if last else state == row + 1)
                norm += abs(change[row, state])
    if not MOST_GROWTH < norm < np.inf:
        return False
    squarings = int(np.log2(norm)) + 12  # Euler's rule then adds an e-folding per 4,000 radians
    _double(change, 0.5 ** (squarings + 1), product)
    for _ in range(squarings):
        _double(change, 1.0, product)
    trace = 0.0
    for state in range(states):
        trace += 1 + change[state, state]
    return not abs(trace) < states * np.exp(MOST_GROWTH)
