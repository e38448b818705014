"""Saved solutions come back whole, and any other file is refused."""

import json
import pickle

import numpy as np
import pytest
from support.problems import ROOT, example
from support.processes import python
from support.surfaces import KINDS, probes, solution_of

import pinncc
from pinncc import Adam, FileError

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_solution_has_the_same_bits(kind, tmp_path):
    solution = solution_of(kind)
    solution.save(tmp_path / "any name")
    points, by = probes(solution), solution.model.variables[0]
    for copy in (pinncc.load(tmp_path / "any name"), pickle.loads(pickle.dumps(solution))):
        assert np.array_equal(copy(*points), solution(*points))
        assert np.array_equal(copy.diff(by)(*points), solution.diff(by)(*points))
        assert np.array_equal(copy.history, solution.history)
        assert (repr(copy), copy.standard_errors) == (repr(solution), solution.standard_errors)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("version_*/*.npz")), ids=lambda p: p.stem)
def test_files_of_every_version_still_open(path):
    table = np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1).T
    solution = pinncc.load(path)
    points, expected = np.split(table, [len(solution.model.variables)])
    assert abs(solution(*points) - expected).max() < 1e-8 * abs(expected).max()


def test_a_loaded_solution_needs_no_problem_file(tmp_path):
    solver = pinncc.compile(example("logistic"))
    solver.train(Adam(20), parameters={"r": 3}).save(tmp_path / "trained.npz")
    solver.solve(parameters={"r": 3}).save(tmp_path / "solved.npz")
    code = """
        import pinncc
        trained, solved = pinncc.load("trained.npz"), pinncc.load("solved.npz")
        further = trained.solver.train(pinncc.Adam(200), start=trained)
        assert further.loss < trained.loss / 10 and further.parameters == {"r": 3}
        assert solved.solver.train(pinncc.Adam(1), start=solved).loss < 1e-6
        assert pinncc.certify(solved).bound["y"] < 1e-7
        assert abs(solved.diff("t", 2)(0) - 9 * 0.67 * 0.33 * -0.34) < 1e-5
        solved.plot().savefig("plot.png")
    """
    python(code, tmp_path, PINNCC_CACHE_DIR=tmp_path / "empty cache", MPLBACKEND="agg")
    assert (tmp_path / "plot.png").exists()


@pytest.fixture
def edited(tmp_path):
    def write(change):
        solution_of("trained").save(path := tmp_path / "edited.npz")
        with np.load(path) as archive:
            arrays = dict(archive)
        header = json.loads(arrays["header"].tobytes())
        change(header, arrays)
        np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
        return path

    return write


CODE = "__import__('os').mkdir('ran')"
CHANGES = {
    "newer": (lambda h, _: h.update(version=99), "version 99.*upgrade"),
    "foreign": (lambda h, _: h.update(format="other"), "not a pinncc solution"),
    "few weights": (lambda _, a: a.update({"network.weights": np.zeros(3)}), "wrong type or shape"),
    "pickled": (lambda _, a: a.update(history=np.array([{}])), "damaged"),
    "code as a symbol": (lambda h, _: h["problem"].update(lift=[{"Expr": CODE}]), "damaged"),
    "code as a function": (lambda h, _: h["problem"].update(lift=[{"Expr": [CODE, 1]}]), "damaged"),
    "code as a width": (lambda h, _: h["problem"].update(hidden=[CODE, 4]), "damaged"),
    "huge network": (lambda h, _: h["problem"].update(hidden=[10**9]), "damaged"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_an_edited_file_is_refused(edited, name):
    change, message = CHANGES[name]
    with pytest.raises(FileError, match=message):
        pinncc.load(edited(change))


def test_a_name_stays_text(edited, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = f'"""\n{CODE}\n'
    assert pinncc.load(edited(lambda h, _: h["problem"].update(unknowns=[name]))).unknowns == [name]
    assert not (tmp_path / "ran").exists()


def test_a_cut_or_foreign_file_is_refused(tmp_path):
    solution_of("windows").save(path := tmp_path / "s.npz")
    whole = path.read_bytes()
    flipped = whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]
    for content in (flipped, *(whole[:size] for size in range(2, len(whole), 499))):
        path.write_bytes(content)
        with pytest.raises(FileError, match="damaged or cut short"):
            pinncc.load(path)
    np.savez(path, values=np.zeros(3))
    for other in (path, ROOT / "README.md"):
        with pytest.raises(FileError, match="not a pinncc solution"):
            pinncc.load(other)
    with pytest.raises(FileError, match="cannot read"):
        pinncc.load(tmp_path / "missing.npz")


def test_displays_escape_names(edited):
    solution = pinncc.load(edited(lambda h, _: h["problem"].update(unknowns=["<b>"])))
    assert "&lt;b&gt;" in solution._repr_html_() and "<b>" not in solution._repr_html_()
    problem = example("logistic")
    assert all("y(0) = 0.67" in own._repr_html_() for own in (problem, pinncc.check(problem)))
