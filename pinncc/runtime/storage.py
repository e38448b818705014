"""Solutions as files: numpy's zip of arrays, with a JSON header. docs/files.md has the format.

Every release must open every earlier version. Nothing in a file is ever run.
"""

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import pinncc
from pinncc.errors import FileError
from pinncc.files import as_path, write_atomically
from pinncc.runtime.extensions import carried_solver
from pinncc.runtime.features import Features
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.runtime.pieces import OutputLayer, Patch, Patches, Surface, Windows
from pinncc.runtime.solution import Observations, Solution
from pinncc.runtime.tables import Scaling
from pinncc.runtime.trained import Trained

if TYPE_CHECKING:
    from pinncc.solver import Solver

FORMAT, VERSION = "pinncc solution", 1
_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True, eq=False)
class Record:
    header: dict[str, Any]
    arrays: dict[str, Array]

    def array(self, name: str, *shape: int | None) -> Array:
        """Kernels trust sizes, so each is checked. None stands for any."""
        found = self.arrays[name]
        fits = (wanted in (None, size) for wanted, size in zip(shape, found.shape, strict=True))
        if found.dtype.kind != "f" or not all(fits) or (found.ndim > 1 and not found.size):
            raise ValueError(f"{name} has the wrong type or shape")
        return np.array(found, float, order="C")

    def optional(self, name: str, *shape: int | None) -> Array | None:
        return self.array(name, *shape) if name in self.arrays else None

    def number(self, name: str) -> float | None:
        return float(self.array(name)) if name in self.arrays else None


def _surface_arrays(surface: Surface | None) -> dict[str, Array]:
    match surface:
        case Trained():
            return {"network.weights": surface.weights}
        case Windows():
            names = "starts", "ends", "taylor", "weights"
            arrays = {f"windows.{name}": getattr(surface, name) for name in names}
        case Patches(patches=patches):
            arrays = _surface_arrays(surface.elsewhere) | {
                "patches.boxes": np.array([patch.box for patch in patches]),
                "patches.centres": np.array([patch.scaling.centre for patch in patches]),
                "patches.scales": np.array([patch.scaling.scale for patch in patches]),
                "patches.weights": np.array([patch.weights for patch in patches]),
            }
        case _:
            return {}
    for k, (matrix, biases) in enumerate(surface.features.layers):
        arrays |= {f"features.matrix{k}": matrix, f"features.biases{k}": biases}
    return arrays


def _surface(record: Record, model: Model) -> Surface:
    if "network.weights" in record.arrays:
        weights = record.array("network.weights", model.layout.size)
        return Trained(Scaling.of_box(model.domain.box), weights)
    inputs, unknowns, layers = (
        len(model.variables),
        len(model.unknowns),
        list[tuple[Array, Array]](),
    )
    while not layers or f"features.matrix{len(layers)}" in record.arrays:
        width = len(layers[-1][1]) if layers else inputs
        matrix = record.array(f"features.matrix{len(layers)}", None, width)
        layers.append((matrix, record.array(f"features.biases{len(layers)}", len(matrix))))
    features, windows = Features(tuple(layers), model.equations.input_skip), None
    if "patches.boxes" not in record.arrays or "windows.starts" in record.arrays:
        count, [terms] = len(record.arrays["windows.starts"]) or -1, max(model.equations.orders)
        windows = Windows(
            features,
            starts=record.array("windows.starts", count),
            ends=record.array("windows.ends", count),
            taylor=record.array("windows.taylor", count, unknowns, terms),
            weights=record.array("windows.weights", count, unknowns, features.count),
        )
        if "patches.boxes" not in record.arrays:
            return windows
    count = len(record.arrays["patches.boxes"]) or -1
    scalings = (record.array(f"patches.{name}", count, inputs) for name in ("centres", "scales"))
    patches = map(
        Patch,
        record.array("patches.boxes", count, inputs, 2),
        map(Scaling, *scalings),
        record.array("patches.weights", count, OutputLayer(model, features).size),
    )
    return Patches(features, tuple(patches), windows)


def record_of(solution: Solution) -> Record:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": pinncc.__version__,
        "problem": solution.model.tree,
        "verdict": solution.verdict,
    }
    facts = {
        "parameters": solution.parameter_values,
        "history": solution.history,
        "loss": solution.loss,
        "error_estimate": solution.errors,
    }
    if seen := solution.observations:
        facts |= {
            "fit.points": seen.points,
            "fit.values": seen.values,
            "fit.errors": seen.standard_errors,
            "fit.chi_squared": seen.reduced_chi_squared,
        }
    arrays = {name: np.asarray(value) for name, value in facts.items() if value is not None}
    return Record(header, arrays | _surface_arrays(solution.surface))


def solution_of(record: Record, solver: "Solver") -> Solution:
    model, seen = solver.model, None
    if (points := record.optional("fit.points", len(model.variables), None)) is not None:
        values = record.array("fit.values", len(model.unknowns), points.shape[1])
        seen = Observations(
            points,
            values,
            record.array("fit.errors", len(model.parameters)),
            record.number("fit.chi_squared"),
        )
    low, high = (surface := _surface(record, model)).boxes.T
    if not (np.isfinite(high - low) & (low < high)).all():
        raise ValueError("a piece is empty")
    return Solution(
        solver,
        record.array("parameters", len(model.parameters)),
        surface,
        errors=record.optional("error_estimate", len(model.unknowns)),
        loss=record.number("loss"),
        history=record.array("history", None),
        observations=seen,
    )


def write(record: Record, path: Path, durable: bool = True) -> None:
    content, arrays = io.BytesIO(), dict[str, Any](record.arrays)
    np.savez(content, header=np.frombuffer(json.dumps(record.header).encode(), np.uint8), **arrays)
    write_atomically(path, content.getvalue(), durable)


def _refuse_constant(name: str) -> float:
    raise ValueError(f"{name} in the header")


@contextmanager
def opened(path: Path) -> Iterator[Record]:
    """Anything amiss in the file, also while the caller reads it, becomes a `FileError`."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    foreign = FileError(f"{path} is not a pinncc solution")
    if not content.startswith(b"PK"):
        raise foreign if content else FileError(f"{path} is empty")
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            if "header" not in archive:
                raise foreign
            header = json.loads(archive["header"].tobytes(), parse_constant=_refuse_constant)
            if not isinstance(header, dict) or header.get("format") != FORMAT:
                raise foreign
            if not 1 <= header.get("version", math.inf) <= VERSION:
                raise FileError(
                    f"{path} has format version {header['version']}, but this pinncc reads up to "
                    f"{VERSION}; upgrade pinncc"
                )
            record = Record(header, {name: archive[name] for name in archive if name != "header"})
        yield record
    except (*_DAMAGE, OSError) as error:
        raise FileError(f"{path} is damaged or cut short ({error})") from None


def load(path: str | os.PathLike[str]) -> Solution:
    """Opens a saved solution, or the best one so far in a checkpoint."""
    with opened(as_path(path, "the path")) as record:
        return solution_of(
            record, carried_solver(record.header["problem"], record.header["verdict"])
        )
