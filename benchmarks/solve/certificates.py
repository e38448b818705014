"""Certifies each benchmark problem, and prints the bound beside the true error."""

import argparse
import time

from problems import cases

import pinncc


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="problems or kinds; by default all")
    parser.add_argument("--tol", type=float)
    parser.add_argument("--adam", type=int, metavar="STEPS", help="train instead of solving")
    options = parser.parse_args()

    print("| Problem | Error | Bound | Seconds |\n|---|--:|--:|--:|")
    for kind in ("ivp", "bvp", "pde"):
        for case in cases(kind, () if kind in options.names else options.names):
            solver = pinncc.compile(case.problem)
            try:
                if options.adam:
                    solution = solver.train(pinncc.Adam(options.adam), sampling="grid")
                else:
                    solution = solver.solve(options.tol)
                started = time.perf_counter()
                bound = case.relative(list(pinncc.certify(solution).bound.values()))
            except (pinncc.NotCertified, pinncc.NotConverged) as refusal:
                print(f"| {case.name} | refused: {refusal} | | |", flush=True)
                continue
            seconds, error = time.perf_counter() - started, case.error(solution(*case.points))
            print(f"| {case.name} | {error:.1e} | {bound:.1e} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
