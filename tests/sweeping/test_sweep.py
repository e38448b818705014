"""Sweeps give the results of single runs, wherever they run and however often they are killed."""

import csv
import multiprocessing
import random
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from support.problems import ROOT, k, t, y
from support.processes import environment, run

import pinncc
from pinncc import Adam, NotConverged, Problem, UsageError

RATES, TIMES = np.linspace(0.5, 3, 40), np.linspace(0, 1, 7)
LOGISTIC = ROOT / "examples" / "logistic.py"


def values(solutions):
    return np.array([solution(TIMES) for solution in solutions])


def summary(folder):
    with open(folder / "summary.csv", newline="") as table:
        return list(csv.DictReader(table))


def test_results_come_in_order(logistic):
    found = values(logistic.sweep(parameters={"r": RATES}, tol=1e-10))
    assert found == pytest.approx(67 / (67 + 33 * np.exp(-np.outer(RATES, TIMES))), rel=1e-10)


@pytest.mark.parametrize("kind", ["cores", "threads", "spawn"])
def test_trainings_equal_single_runs_on_any_executor(logistic, kind):
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) if kind == "spawn" else ThreadPoolExecutor(2) as pool:
        executor = None if kind == "cores" else pool
        found = logistic.sweep(Adam(20), parameters={"r": 2}, seeds=[3, 1, 2], executor=executor)
    for seed, solution in zip([3, 1, 2], found, strict=True):
        single = logistic.train(Adam(20), parameters={"r": 2}, seed=seed, threads=1)
        assert np.array_equal(solution.weights, single.weights)


def test_a_failed_run_leaves_its_error(tmp_path):
    problem = Problem(
        y(t).diff(t) - k * y(t) ** 2, domain={t: (0, 1)}, conditions={y(0): 1}, parameters={k: 0}
    )
    first, second, third = pinncc.compile(problem).sweep(
        parameters={k: [0.5, 2, -1]}, output=tmp_path
    )
    assert (first(1), third(1)) == pytest.approx((2, 0.5))
    assert isinstance(second, NotConverged) and second.solution(0.25) == pytest.approx(2)
    assert [row["status"] for row in summary(tmp_path)] == ["done", "failed", "done"]
    assert "blows up near t = 0.5" in summary(tmp_path)[1]["message"]


def test_a_rerun_does_only_what_is_missing_or_different(logistic, tmp_path):
    first = logistic.sweep(parameters={"r": RATES}, output=tmp_path)
    damaged, *kept = (tmp_path / row["file"] for row in summary(tmp_path))
    damaged.write_bytes(damaged.read_bytes()[:100])
    inodes = [path.stat().st_ino for path in kept]
    assert np.array_equal(
        values(logistic.sweep(parameters={"r": RATES}, output=tmp_path)), values(first)
    )
    assert [path.stat().st_ino for path in kept] == inodes
    assert pinncc.load(damaged).parameters == {"r": 0.5}
    logistic.sweep(parameters={"r": RATES}, tol=1e-4, output=tmp_path)
    assert len(list(tmp_path.glob("*.npz"))) == 2 * len(RATES)


def test_kills_at_random_moments_lose_nothing(logistic, tmp_path):
    arguments = ["-m", "pinncc", "sweep", LOGISTIC, "--vary", "r", 0.5, 3, 3000, "-o", tmp_path]
    finished, generator = {}, random.Random(0)
    for _ in range(3):
        command = [sys.executable, *map(str, arguments)]
        # The pipe closes only when the workers have gone too.
        with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE) as process:
            wanted = len(finished) + generator.randrange(1, 400)
            while len(list(tmp_path.glob("*.npz"))) < wanted and process.poll() is None:
                time.sleep(0.005)
            process.kill()
            process.communicate(timeout=60)
        now = {path: path.read_bytes() for path in tmp_path.glob("*.npz")}
        assert finished.items() <= now.items()
        finished = now
    assert all(pinncc.load(path)(0) == 0.67 for path in finished)
    assert f"3,000 of 3,000 runs, {len(finished):,} of them earlier" in run(*arguments).stdout
    assert {row["status"] for row in summary(tmp_path)} == {"done"}


CLUSTER = """
import sys, threading, time
from pathlib import Path
import numpy as np
from distributed import LocalCluster
from pinncc.cli.main import main

def stop_a_worker(cluster, folder):
    while len(list(Path(folder).glob("*.npz"))) < 10:
        time.sleep(0.01)
    cluster.workers[0].auto_restart = False
    cluster.workers[0].process.process._process.kill()
    print("killed with", len(list(Path(folder).glob("*.npz"))), flush=True)

if __name__ == "__main__":
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster:
        threading.Thread(target=stop_a_worker, args=(cluster, sys.argv[-1]), daemon=True).start()
        main([*sys.argv[1:], "--scheduler", cluster.scheduler_address])
"""


def test_a_dask_cluster_survives_the_loss_of_a_worker(logistic, tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "cluster.py").write_text(CLUSTER)
    arguments = [
        "sweep",
        LOGISTIC,
        "--vary",
        "r",
        0.5,
        3,
        40,
        "--steps",
        1000,
        "-o",
        tmp_path / "out",
    ]
    done = run(tmp_path / "cluster.py", *arguments)
    assert done.returncode == 0, done.stderr
    assert 10 <= int(done.stdout.split()[2]) < 40
    remote = [pinncc.load(tmp_path / "out" / row["file"]) for row in summary(tmp_path / "out")]
    assert np.array_equal(
        values(remote), values(logistic.sweep(Adam(1000), parameters={"r": RATES}))
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs parameters"),
        ({"parameters": {"r": [1, 2]}, "seeds": [1, 2, 3]}, "one length"),
        ({"parameters": {"q": [1, 2]}}, "no parameter q"),
        ({"parameters": {"r": [1, np.nan]}}, "must be finite"),
        ({"seeds": [1, 2], "tol": -1}, "tol must be positive"),
        ({"seeds": [1, 2], "device": "cuda"}, "CPU only"),
    ],
)
def test_bad_input(logistic, options, message):
    with pytest.raises(UsageError, match=message):
        logistic.sweep(**options)
