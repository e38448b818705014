"""From a problem file and a table, through a saved solution, to values and source code."""

import json
import runpy

import numpy as np
import pytest
from support.problems import ROOT
from support.processes import pinncc

LOGISTIC = ROOT / "examples" / "logistic.py"


def truth(times, r=1.27):
    return 67 / (67 + 33 * np.exp(-r * np.asarray(times)))


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert pinncc("solve", LOGISTIC, "-o", "out.npz").exit_code == 0


def test_eval(tmp_path):
    header, *rows = pinncc("eval", "out.npz", "--grid", 5).stdout.splitlines()
    times, values = np.loadtxt(rows, delimiter=",").T
    assert (header, len(rows), values) == ("t,y", 5, pytest.approx(truth(times)))
    (tmp_path / "at.csv").write_text("Times\nT;note\n0,5;a\n1;b\n")
    assert pinncc("eval", "out.npz", "--at", "at.csv", "-o", "values.csv").exit_code == 0
    assert np.loadtxt("values.csv", delimiter=",", skiprows=1)[:, 1] == pytest.approx(
        truth([0.5, 1])
    )
    assert pinncc("eval", "out.npz", "--at", "at.csv", "-o", "at.csv").exit_code == 2
    assert (tmp_path / "at.csv").read_text().startswith("Times")


def test_export_and_show():
    assert pinncc("export", "out.npz", "-o", "s.py").exit_code == 0
    assert runpy.run_path("s.py")["solution"](1) == pytest.approx(truth(1))
    assert "proved      y" in pinncc("show", "out.npz", "--certify").stdout


def test_training_goes_on_from_a_file():
    result = pinncc("train", LOGISTIC, "--start", "out.npz", "--steps", 1, "--json")
    assert json.loads(result.stdout)["loss"] < 1e-8


def test_fit(tmp_path):
    times = np.linspace(0, 1, 9)
    np.savetxt("data.csv", np.transpose([times, truth(times, 2.5)]), delimiter=",", header="t,y")
    result = pinncc(
        "fit", LOGISTIC, "data.csv", "--estimate", "r", "--sigma", 0.01, "--plot", "f.png"
    )
    assert "parameters  r = 2.5 +- 0.0" in result.stdout and "y: 9 values" in result.stdout
    assert (tmp_path / "f.png").exists()


def test_several_ranges_form_a_grid(tmp_path):
    result = pinncc(
        "sweep", LOGISTIC, "--vary", "r", -1, 1, 3, "--seeds", 2, "-o", "runs", "--json"
    )
    assert json.loads(result.stdout)["runs"] == 6
    rows = [
        line.split(",")[1:4] for line in (tmp_path / "runs/summary.csv").read_text().splitlines()
    ]
    assert rows[1:4] == [["0", "done", "-1.0"], ["1", "done", "-1.0"], ["0", "done", "0.0"]]


def test_a_slip_cannot_overwrite_a_problem_file():
    result = pinncc("solve", LOGISTIC, "-o", "problem.py")
    assert result.exit_code == 2 and "end in .npz" in result.stderr
