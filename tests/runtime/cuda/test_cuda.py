"""The CUDA kernels, without a GPU: run in numba's simulator, and compiled for an H100."""

import importlib.util
import re
import runpy
import subprocess
import types
from pathlib import Path

import numpy as np
import pytest
from support.cuda_cases import CASES
from support.problems import ROOT, decay
from support.processes import run

import pinncc
from pinncc import Network, UsageError
from pinncc.runtime.cuda import gpu

H100 = gpu.Gpu(multiprocessors=132, shared_bytes=227 * 1024)
needs_toolchain = pytest.mark.skipif(
    not importlib.util.find_spec("numba_cuda"), reason='the "cuda" extra is not installed'
)


@pytest.mark.parametrize("name", [*CASES, "ensemble"])
def test_the_simulator_agrees_with_the_cpu(name):
    done = run("-m", "support.cuda_cases", name, NUMBA_ENABLE_CUDASIM=1)
    assert done.stdout == f"{name} agrees\n", done.stderr


def assembled(arrangement, folder, monkeypatch):
    """The PTX, and what the assembler says of it."""
    cuda = gpu.import_cuda()
    device = types.SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)
    ptx, _ = cuda.compile_ptx(
        arrangement.linked().function(),
        arrangement.signature,
        cc=(9, 0),
        abi="numba",
        launch_bounds=arrangement.launch_bounds,
    )
    (folder / "k.ptx").write_text(ptx)
    folders = importlib.util.find_spec("nvidia").submodule_search_locations
    ptxas = next(path for own in folders for path in Path(own).rglob("ptxas"))
    command = [ptxas, "-arch=sm_90", "-v", "-c", "k.ptx"]
    return ptx, subprocess.run(
        command, cwd=folder, check=True, capture_output=True, text=True
    ).stderr


@needs_toolchain
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["logistic", "forced", "poisson", "heat"])
def test_the_baseline_workloads_compile_cleanly(name, dtype, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(folder := ROOT / "benchmarks" / "adam_step")
    script = runpy.run_path(str(folder / "pinncc_adam.py"))
    work = script["WORKLOADS"][name]
    model = pinncc.compile(script["problem"](name, Network(work.layers[1:-1]))).solver.model
    runs = 4096 if (name, dtype) == ("forced", "float32") else 1
    arrangement = gpu.Arrangement.best(
        H100, model.loss, model.layout, np.dtype(dtype), work.points, runs
    )
    ptx, report = assembled(arrangement, tmp_path, monkeypatch)
    assert (".f64" in ptx) == (dtype == "float64")
    assert "ld.shared" in ptx and arrangement.shared_bytes <= H100.shared_bytes
    assert set(re.findall(r"(\d+) bytes (?:spill|stack frame)", report)) == {"0"}
    assert int(re.search(r"Used (\d+) registers", report)[1]) * H100.threads <= 65536


@needs_toolchain
@pytest.mark.parametrize("name", ["lipschitz", "scalars", "linked points"])
def test_the_other_kinds_of_term_compile(name, tmp_path, monkeypatch):
    model = pinncc.compile(CASES[name][0]()).solver.model
    loss = model.regularised_loss if name == "lipschitz" else model.loss
    arrangement = gpu.Arrangement.best(H100, loss, model.layout, np.dtype("float32"), 100, 1)
    assert ".f64" not in assembled(arrangement, tmp_path, monkeypatch)[0]


def test_a_network_that_is_too_large_is_refused():
    model = pinncc.compile(decay(network=Network((256, 256)))).solver.model
    with pytest.raises(UsageError, match="too large for the CUDA kernels"):
        gpu.Arrangement.best(H100, model.loss, model.layout, np.dtype("float64"), 100, 1)


def test_without_a_gpu_there_is_no_fall_back():
    done = run(
        "-m",
        "pinncc",
        "train",
        ROOT / "examples/logistic.py",
        "--device",
        "cuda",
        CUDA_VISIBLE_DEVICES="",
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert "found no NVIDIA GPU" in done.stderr or "needs numba-cuda" in done.stderr


def test_a_generated_solver_trains_on_cuda_without_flint_or_sympy(tmp_path):
    pinncc.compile(decay(network=Network((3,))), tmp_path / "s.py")
    code = (
        "import sys; sys.modules.update(flint=None, sympy=None); import pinncc, s; "
        "print(len(s.train(pinncc.Adam(2), points=3, device='cuda').history))"
    )
    done = run("-c", code, cwd=tmp_path, NUMBA_ENABLE_CUDASIM=1)
    assert done.stdout == "2\n", done.stderr
