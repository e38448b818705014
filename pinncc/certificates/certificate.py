"""A proved error bound, with its argument."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Any

from pinncc.errors import NotCertified
from pinncc.text import Lines, printable


def rounded_up(number: float) -> str:
    """Three digits, so that a bound stays one in print."""
    if not math.isfinite(number):
        return str(number)
    return f"{float(Context(3, ROUND_CEILING).create_decimal(number)):.3g}"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    meaning: str
    proved: bool = True

    def __str__(self) -> str:
        return (
            f"{self.name} {'<=' if self.proved else '~'} {rounded_up(self.value)}: {self.meaning}"
        )


@dataclass(frozen=True, repr=False)
class Certificate(Lines):
    """`bound` is the proved max absolute error of each unknown. `str()` gives the argument."""

    bound: dict[str, float]
    theorem: str
    hypotheses: tuple[str, ...]
    constants: tuple[Figure, ...]
    further: tuple[Figure, ...] = ()  # the papers' own bounds, where they apply

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, self.bound.values())):
            raise NotCertified("the solution or the problem's data are not provably finite")

    @property
    def lines(self) -> list[tuple[str, str]]:
        return [
            ("theorem", self.theorem),
            *(("checked", hypothesis) for hypothesis in self.hypotheses),
            *(("constant", str(figure)) for figure in self.constants),
            *(("also" if f.proved else "no proof", str(f)) for f in self.further),
            *(
                ("proved", f"{printable(name)}: max error <= {rounded_up(bound)}")
                for name, bound in self.bound.items()
            ),
        ]

    def to_json(self) -> dict[str, Any]:
        def table(figures: tuple[Figure, ...]) -> dict[str, Any]:
            return {
                f.name: {
                    "value": f.value if math.isfinite(f.value) else None,
                    "meaning": f.meaning,
                    "proved": f.proved,
                }
                for f in figures
            }

        return {
            "bound": self.bound,
            "theorem": self.theorem,
            "hypotheses": list(self.hypotheses),
            "constants": table(self.constants),
            "further": table(self.further),
        }
