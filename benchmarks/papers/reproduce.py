"""Reproduces the experiments of both papers, as Markdown tables and as plots."""

import argparse
import time
from itertools import chain
from pathlib import Path

import first_paper
import second_paper


def markdown(title, header, rows):
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("results/papers"))
    parser.add_argument("--only", choices=["first", "second"])
    parser.add_argument("--full", action="store_true", help="the second paper's own budgets: hours")
    options = parser.parse_args()

    options.output.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()
    papers = {
        "first": first_paper.tables(options.output),
        "second": second_paper.tables(options.output, options.full),
    }
    with open(options.output / "tables.md", "w", encoding="utf-8") as file:
        for table in papers[options.only] if options.only else chain(*papers.values()):
            for stream in (file, None):
                print(markdown(*table), file=stream, flush=True)
    print(f"Tables and plots are in {options.output}, after {time.perf_counter() - started:.0f} s.")


if __name__ == "__main__":
    main()
