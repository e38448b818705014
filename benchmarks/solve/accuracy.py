"""Solves each benchmark problem of a kind, and prints its time, error and estimate."""

import argparse
from functools import partial

from problems import best_seconds, cases

import pinncc


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["ivp", "bvp", "pde"])
    parser.add_argument("names", nargs="*", help="problems; by default all")
    parser.add_argument("--tol", type=float)
    options = parser.parse_args()

    print("| Problem | Pieces | Seconds | Error | Estimate |\n|---|--:|--:|--:|--:|")
    for case in cases(options.kind, options.names):
        solve = partial(pinncc.compile(case.problem).solve, options.tol)
        try:
            solution = solve()
        except pinncc.NotConverged as refusal:
            print(f"| {case.name} | refused: {refusal} | | | |", flush=True)
            continue
        error = case.error(solution(*case.points))
        estimate = case.relative(list(solution.error_estimate.values()))
        cells = f"{len(solution.surface.boxes)} | {best_seconds(solve):.2g} | {error:.0e}"
        print(f"| {case.name} | {cells} | {estimate:.0e} |", flush=True)


if __name__ == "__main__":
    main()
