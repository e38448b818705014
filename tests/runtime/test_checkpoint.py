"""A run that is interrupted or killed ends with the very bits of one that is not."""

import random
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from support.problems import ROOT, decay
from support.processes import environment

import pinncc
from pinncc import LBFGS, Adam, FileError, LevenbergMarquardt

STAGES = Adam(450), LBFGS(30), Adam(130, 0.001), LevenbergMarquardt(6)


def assert_same(found, expected):
    assert np.array_equal(found.weights, expected.weights)
    assert np.array_equal(found.history, expected.history)


@pytest.mark.parametrize("options", [{}, {"batch": 32}, {"dtype": "float32"}], ids=str)
def test_an_interruption_at_every_report(logistic, tmp_path, options):
    options, seen = options | {"points": 100}, set()

    def interrupt(progress):
        if progress.step not in seen:
            seen.add(progress.step)
            raise KeyboardInterrupt

    for _ in range(30):
        try:
            found = logistic.train(
                *STAGES, checkpoint=tmp_path / "c", callback=interrupt, **options
            )
        except KeyboardInterrupt:
            continue
    assert len(seen) > 10
    assert_same(found, logistic.train(*STAGES, **options))


def test_a_run_that_reached_its_error_stays_finished(logistic, tmp_path):
    runs = [logistic.train(Adam(5000), stop_error=1e-3, checkpoint=tmp_path / "c") for _ in "12"]
    assert len(runs[0].history) < 5000
    assert_same(*runs)


SCRIPT = """
import pinncc
from pinncc.runtime import checkpoint
from support.problems import example
checkpoint.SECONDS = 0.01
def report(progress):
    print(flush=True)
solver = pinncc.compile(example("logistic"))
solver.train(pinncc.Adam(20_000), points=300, batch=100, checkpoint="c.npz", callback=report)
"""


def test_kills_at_random_moments(logistic, tmp_path):
    expected, steps, generator = (
        logistic.train(Adam(20_000), points=300, batch=100),
        [],
        random.Random(0),
    )
    for _ in range(5):
        command = [sys.executable, "-c", SCRIPT]
        with subprocess.Popen(
            command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE
        ) as run:
            run.stdout.readline()
            time.sleep(generator.uniform(0.02, 0.1))
            run.kill()
        steps.append(len(pinncc.load(tmp_path / "c.npz").history))
    assert steps == sorted(steps) and steps[-1] > 0
    found = logistic.train(Adam(20_000), points=300, batch=100, checkpoint=tmp_path / "c.npz")
    assert_same(found, expected)


def test_another_runs_file_is_left_alone(logistic, tmp_path):
    logistic.train(Adam(5), checkpoint=(path := tmp_path / "c"))
    before = path.read_bytes()
    with pytest.raises(FileError, match="other stages, seed"):
        logistic.train(Adam(6), seed=1, checkpoint=path)
    with pytest.raises(FileError, match="other problem"):
        pinncc.compile(decay()).train(Adam(5), checkpoint=path)
    assert path.read_bytes() == before
    path.write_text("my notes")
    with pytest.raises(FileError, match="not a pinncc solution"):
        logistic.train(Adam(5), checkpoint=path)
    with pytest.raises(FileError, match="cannot write"):
        logistic.train(Adam(10**7), checkpoint=tmp_path / "no folder" / "c")


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/fixtures/version_*/checkpoint.npz")), ids=str
)
def test_checkpoints_of_every_version_still_resume(path, tmp_path):
    solver = pinncc.load(path).solver
    found = solver.train(Adam(150), points=50, checkpoint=shutil.copy(path, tmp_path))
    assert found.history == pytest.approx(solver.train(Adam(150), points=50).history, rel=1e-6)
