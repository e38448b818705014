"""Whole-process times, cold and warm, beside a scipy script; and the memory of a large run."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = (Path(__file__).parents[1] / "examples" / "logistic.py").read_text("utf-8")
SCIPY = """
from scipy.integrate import solve_ivp
print(solve_ivp(lambda t, y: 1.27 * y * (1 - y), (0, 1), [0.67], rtol=1e-9, atol=1e-12).y[0, -1])
"""
MEMORY = """
import resource, runpy, sys, pinncc
solver = pinncc.compile(runpy.run_path(sys.argv[1])["problem"])
solver.train(pinncc.Adam(1))
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
solver.train(pinncc.Adam(3), points=10**6)
extra = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
print(f"Training on a million points: {extra / 1024:.0f} MB more.")
"""


def seconds(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PINNCC_CACHE_DIR"], file = folder, Path(folder, "problem.py")

        def command(name, edit=0):
            file.write_text(EXAMPLE.replace("(1 - y(t))", f"({1 + edit} - y(t))"), "utf-8")
            return seconds("-m", "pinncc", name, file)

        scipy = min(seconds("-c", SCIPY) for _ in range(5))
        rows = {"a `solve_ivp` script": scipy}
        rows["`pinncc --help`"] = min(seconds("-m", "pinncc", "--help") for _ in range(5))
        for turn, name in enumerate(["solve", "train"]):
            rows[f"`pinncc {name}`, first on the machine"] = command(name, 10 * turn)
            edits = (command(name, 10 * turn + edit) for edit in (1, 2, 3))
            rows[f"`pinncc {name}`, after an edit"] = min(edits)
            rows[f"`pinncc {name}`, again"] = min(command(name, 10 * turn) for _ in range(5))
        print("| Process | Seconds | Against scipy |\n|---|--:|--:|")
        for name, taken in rows.items():
            print(f"| {name} | {taken:.2f} | {taken / scipy:.1f} |")
        print(flush=True)
        subprocess.run([sys.executable, "-c", MEMORY, file], check=True)


if __name__ == "__main__":
    main()
