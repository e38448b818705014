"""Times a warm `solve` beside scipy at equal measured error, and prints Markdown tables.

Each method's tolerance is tightened, by half a decade at a time, until its error against the
reference values is at most 1e-9 of each unknown's largest value. That run is timed.
"""

import argparse
import statistics
import warnings
from functools import partial

import numpy as np
from problems import best_seconds, cases
from scipy_peers import boundary_value_methods, initial_value_methods

import pinncc

TARGET = 1e-9
METHODS = {"ivp": initial_value_methods, "bvp": boundary_value_methods}


def at_target(case, run, loosest):
    """The seconds and the error; infinite if the method never gets there."""
    for tol in 10 ** -np.arange(loosest, 13.6, 0.5):
        try:
            error = case.error(run(tol)(*case.points))
        except pinncc.NotConverged:
            break
        if error <= TARGET:
            return best_seconds(partial(run, tol)), error
    return np.inf, np.nan


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="problems; by default all")
    names = parser.parse_args().names
    warnings.simplefilter("ignore")
    for kind, methods in METHODS.items():
        print("| Problem | scipy's best | ms | error | pinncc, ms | error | scipy / pinncc |")
        print("|---|---|--:|--:|--:|--:|--:|")
        ratios = []
        for case in cases(kind, names):
            peers = {name: at_target(case, run, 2) for name, run in methods(case).items()}
            if not peers:
                continue
            best = min(peers, key=peers.get)
            theirs, own = peers[best], at_target(case, pinncc.compile(case.problem).solve, 2)
            ratios.append(theirs[0] / own[0])
            cells = " | ".join(f"{1e3 * seconds:.2f} | {e:.0e}" for seconds, e in (theirs, own))
            print(f"| {case.name} | {best} | {cells} | {ratios[-1]:.1f} |", flush=True)
        if ratios:
            print(f"\nGeometric mean for {kind}: {statistics.geometric_mean(ratios):.2f}.\n")


if __name__ == "__main__":
    main()
