"""Imports run one way, and the package that is built holds everything."""

import ast
import configparser

from support.problems import ROOT

SHARED = {"errors", "files", "limits", "names", "text"}
ORDER = [
    *("runtime", "tables", "solving", "fitting", "sweeping", "solver", "prelude"),
    *("symbolic", "intervals", "problem", "trial", "proofs", "derive", "emit", "compiler"),
    *("export", "bands", "certificates", "cli"),
]
LAZY = {
    ("runtime/extensions.py", "compiler"),
    ("runtime/solution.py", "export"),
}


def statements(node):
    """All but those that only a type checker reads."""
    if not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from statements(child)


def imports(path):
    for node in statements(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def sources():
    for path in (ROOT / "pinncc").rglob("*.py"):
        relative = path.relative_to(ROOT / "pinncc")
        if not relative.parts[0].startswith("__"):
            yield relative.as_posix(), relative.parts[0].removesuffix(".py"), list(imports(path))


def test_each_stage_imports_only_earlier_ones():
    for name, stage, imported in sources():
        allowed = SHARED | set(ORDER[: ORDER.index(stage) + 1] if stage in ORDER else [])
        used = {parts[1] for parts in imported if parts[0] == "pinncc" and len(parts) > 1}
        assert {(name, other) for other in used - allowed} <= LAZY


def test_the_runtime_needs_no_compile_time_library():
    for name, stage, imported in sources():
        if stage in SHARED | set(ORDER[: ORDER.index("symbolic")]):
            assert not {parts[0] for parts in imported} & {"sympy", "jinja2", "flint"}, name


def test_setup_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    folders = (path.parent.relative_to(ROOT) for path in (ROOT / "pinncc").rglob("__init__.py"))
    expected = {".".join(folder.parts) for folder in folders} | {"pinncc.templates"}
    assert set(setup["options"]["packages"].split()) == expected
