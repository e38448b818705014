"""Times an Adam step in pinncc, JAX and PyTorch, side by side, and prints a Markdown table.

Each measurement is a process of its own. They take turns for some rounds, so that a busy spell
on the machine hits all alike, and the best round of each counts.
"""

import argparse
import json
import statistics
import subprocess
import sys
import timeit
from pathlib import Path

import numpy as np
from workloads import WORKLOADS


def microseconds(peer, *arguments):
    script = Path(__file__).with_name(f"{peer}_adam.py")
    done = subprocess.run([sys.executable, script, *arguments], stdout=subprocess.PIPE, check=True)
    return 1e6 * json.loads(done.stdout)["seconds_per_step"]


def product_microseconds(work, dtype):
    """What a step's products with the hidden matrix would take at numpy's best rate."""
    matrix = np.ones((2000, 2000), dtype)
    rate = 2 * len(matrix) ** 3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=8))
    channels = min(work.channels, 3)  # in heat, u_xx and u_t travel as one
    return 6e6 * work.layers[1] * work.layers[2] * channels * work.points / rate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--without-torch", action="store_true")
    options = parser.parse_args()

    print("| Workload | Precision | PyTorch | JAX | pinncc | JAX / pinncc | Of peak |")
    print("|---|---|--:|--:|--:|--:|--:|")
    ratios = []
    for workload in options.workloads:
        for dtype in ("float32", "float64"):
            rounds = [
                [microseconds(peer, workload, dtype) for peer in ("jax", "pinncc")]
                for _ in range(options.rounds)
            ]
            jax, own = map(min, zip(*rounds, strict=True))
            torch = (
                "" if options.without_torch else f"{microseconds('torch', workload, dtype):,.0f}"
            )
            ratios.append(jax / own)
            share = product_microseconds(WORKLOADS[workload], dtype) / own
            cells = f"{torch} | {jax:,.1f} | {own:,.1f} | {ratios[-1]:.1f} | {share:.0%}"
            print(f"| {workload} | {dtype} | {cells} |", flush=True)
    print(f"\nMicroseconds per step. Geometric mean: {statistics.geometric_mean(ratios):.2f}.")


if __name__ == "__main__":
    main()
