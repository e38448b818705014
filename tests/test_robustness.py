"""Hard surroundings, and input past the limits: each works, or fails clearly."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.problems import ROOT, decay
from support.processes import environment, python, run

import pinncc

LOGISTIC = ROOT / "examples" / "logistic.py"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

PAST_LIMITS = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
import sympy as sp, pinncc
from functools import reduce
from pinncc import Adam, LevenbergMarquardt, Network, Problem
from support.problems import decay, t, y

def ode(right):
    return Problem(y(t).diff(t) - right, domain={t: (0, 1)}, conditions={y(0): 1})

many, inputs = sp.symbols("y:33", cls=sp.Function), sp.symbols("x:5")
nested = reduce(lambda e, k: sp.sin(e) * sp.exp(t / k), range(2, 12), y(t))
solver, wide = pinncc.compile(decay()), pinncc.compile(decay(network=Network((200, 200))))
for attempt in (
    lambda: Problem([f(t).diff(t) for f in many], domain={t: (0, 1)}),
    lambda: Problem(y(*inputs).diff(inputs[0]), domain=dict.fromkeys(inputs, (0, 1))),
    lambda: decay(order=9),
    lambda: Network((10**6,)),
    lambda: Network((8,) * 17),
    lambda: ode(y(t) ** 10**9),
    lambda: ode(sp.Add(*(sp.sin(k * t) for k in range(6000)))),
    lambda: ode(reduce(lambda e, _: sp.sin(e, evaluate=False), range(100), t)),
    lambda: ode(sp.Derivative(nested, (t, 8))),
    lambda: solver.train(points=10**9),
    lambda: solver.train(Adam(10**12)),
    lambda: solver.train(threads=10**6),
    lambda: wide.train(LevenbergMarquardt(), points=10_000),
    lambda: solver.sweep(seeds=range(10**9)),
    lambda: solver.train(Adam(1)).diff(t, 100),
):
    try:
        attempt()
        print("accepted")
    except pinncc.PinnccError as error:
        print("refused:", error)
"""


@linux
def test_input_past_each_limit_is_refused_within_a_cap_on_memory_and_time():
    lines = python(PAST_LIMITS, OPENBLAS_NUM_THREADS=1).splitlines()
    assert len(lines) == 15 and all(line.startswith("refused:") for line in lines), lines


def test_several_processes_compile_one_problem(tmp_path):
    command = [
        sys.executable,
        "-m",
        "pinncc",
        "train",
        str(LOGISTIC),
        "--steps",
        "9",
        "--threads",
        "1",
    ]
    own = {"env": environment(PINNCC_CACHE_DIR=tmp_path), "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(command, **own) for _ in range(3)]
    tables = {process.communicate()[0].partition("\n\n")[2] for process in processes}
    assert [process.returncode for process in processes] == [0] * 3
    assert len(tables) == 1 and "0.67" in tables.pop()


def test_several_threads_share_a_solver():
    def work(seed):
        solver = pinncc.compile(decay(span=(0, 2.5)))
        solved, trained = solver.solve(), solver.train(pinncc.Adam(50), seed=seed % 2, threads=2)
        return solved(1), trained(1), pinncc.certify(solved).bound["y"]

    with ThreadPoolExecutor(6) as pool:
        found = np.array(list(pool.map(work, range(6))))
    assert np.array_equal(found, [work(seed) for seed in range(6)])


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(method, tmp_path):
    (tmp_path / "script.py").write_text(f"""
import multiprocessing, pinncc
from support.problems import example

def work(rate):
    solver = pinncc.compile(example("logistic"))
    solver.train(pinncc.Adam(20), points=5000, threads=2)
    return solver.sweep(parameters={{"r": [rate, 1]}})[0]

if __name__ == "__main__":
    first = work(2)
    with multiprocessing.get_context({method!r}).Pool(2) as pool:
        print([bool(solution(1) == first(1)) for solution in pool.map(work, [2, 3])])
""")
    done = run(tmp_path / "script.py")
    assert done.stdout == "[True, False]\n", done.stderr


def test_a_cache_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    done = run("-m", "pinncc", "train", LOGISTIC, PINNCC_CACHE_DIR=tmp_path / "file" / "cache")
    assert done.returncode == 2 and "Set PINNCC_CACHE_DIR" in done.stderr


FULL_DISK = """
import resource, signal, pinncc
from support.problems import example
solver = pinncc.compile(example("logistic"))
solution = solver.train(pinncc.Adam(5))
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for write in (solution.save, solution.export, lambda _: solver.train(dtype="float32")):
    try:
        write("old.c")
    except pinncc.FileError as error:
        print(error)
"""


@linux
def test_a_full_disk_is_named_and_spoils_no_file(logistic, tmp_path):
    (folder := tmp_path / "work").mkdir()
    logistic.train(pinncc.Adam(1)).export(folder / "old.c")
    before = (folder / "old.c").read_bytes()
    *files, cache = python(FULL_DISK, folder, PINNCC_CACHE_DIR=tmp_path / "cache").splitlines()
    assert files == ["cannot write old.c: File too large."] * 2 and "PINNCC_CACHE_DIR" in cache
    assert [path.read_bytes() for path in folder.iterdir()] == [before]
