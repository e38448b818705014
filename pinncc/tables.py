"""Tables of numbers, read as people save them, and written for spreadsheets."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pinncc.errors import FileError
from pinncc.runtime.memory import Array
from pinncc.text import listed, printable

SEPARATORS = ";\t,| "  # a semicolon first, so that one column may have decimal commas
MISSING = {"", "na", "n/a", "nan", "null", "none", "#n/a", "-"}
_BAD_QUOTES = ["0"]
_UNIT = re.compile(r"\s*([(\[].*[)\]]|/.+)$")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # but not a spreadsheet's #N/A or #DIV/0!
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eEdD][-+]?[0-9]+)?")
_AS_PYTHON = str.maketrans(",dD", ".ee")  # Fortran writes 1D+02
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def _plain(heading: str) -> str:
    return re.sub(r"[\s_]+", "", heading).casefold()


def match_columns(headings: Sequence[object], names: Sequence[str]) -> dict[str, list[int]]:
    """The columns that may be each name's. Spelled exactly, a heading is that name's alone."""
    found: dict[str, list[int]] = {}
    for column, heading in enumerate(str(h).strip() for h in headings):
        bare = _UNIT.sub("", heading.lstrip("#' "))
        exact = [name for name in names if name == heading] or [n for n in names if n == bare]
        for name in exact or [name for name in names if _plain(name) == _plain(bare)]:
            found.setdefault(name, []).append(column)
    return found


def one_column_each(found: dict[str, list[int]], source: object) -> dict[str, int]:
    taken = [column for columns in found.values() for column in columns]
    for name, columns in found.items():
        if len(columns) > 1 or taken.count(columns[0]) > 1:
            raise FileError(
                f"{source}: it is unclear which column is {listed([name])}; "
                "give exactly one that name"
            )
    return {name: column for name, [column] in found.items()}


@dataclass(frozen=True)
class _Sheet:
    separator: str
    columns: dict[str, list[int]]
    width: int
    rows: list[tuple[int, list[str]]]  # with their line numbers


def _rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Those that are not empty. A faulty one may be a title, so it is only marked."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], 1
    while True:
        try:
            for row in reader:
                rows.append((line, [cell.strip() for cell in row]))
                line = reader.line_num + 1
        except csv.Error:
            rows.append((line, _BAD_QUOTES))
            line = reader.line_num + 1
        else:
            return [(line, row) for line, row in rows if any(row)]


def _sheet(
    text: str, separator: str, required: Sequence[str], names: Sequence[str]
) -> _Sheet | None:
    """The header is the row that names the most, of those before the first numbers."""
    rows, best = _rows(text, separator), None
    for k, (_, row) in enumerate(rows[:200]):
        # Between spaces, neither a comment's mark nor a unit is a column.
        headings = [c for c in row if separator != " " or not (c == "#" or _UNIT.match(c))]
        columns = match_columns(headings, names)
        if set(required) <= set(columns) and (best is None or len(columns) >= len(best[1])):
            best = k, columns, len(headings), row
        elif best and any(map(_NUMBER.fullmatch, row[best[1][required[0]][0] :][:1])):
            break
    if best is None:
        return None
    body = [
        (n, row) for n, row in rows[best[0] + 1 :] if row != best[3] and not _COMMENT.match(row[0])
    ]
    if body and not any(cell[:1].isdigit() or _NUMBER.fullmatch(cell) for cell in body[0][1]):
        body = body[1:]  # a row of units
    return _Sheet(separator, best[1], best[2], body)


def _require_clear_marks(cells: dict[str, int], separator: str, path: Path) -> None:
    """`cells` gives each text its line. 1,234 and 1.234 may be thousands or decimals."""
    marked = {mark: [cell for cell in cells if mark in cell] for mark in ",."}
    doubtful = marked[","] if separator != ";" else marked["."]
    if all(marked.values()):
        cell, fault = min(marked.values(), key=len)[0], "mixes decimal points and commas"
    elif doubtful and all(_GROUPED.fullmatch(cell) for cell in doubtful):
        cell, fault = doubtful[0], "may have a thousands separator or a decimal mark"
    else:
        return
    raise FileError(
        f"{path}, line {cells[cell]}: {cell} {fault}; "
        "save it with commas between plain numbers like 1234.5"
    )


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Array]:
    """The columns with these names, with NaN for empty cells. Others are ignored."""
    names = [*required, *optional]
    try:
        text = path.read_text("utf-8-sig", errors="replace").replace("\N{MINUS SIGN}", "-")
        sheets = [s for separator in SEPARATORS if (s := _sheet(text, separator, required, names))]
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    if not sheets and "\0" in text:
        raise FileError(f"{path} is not text in UTF-8; save it as CSV in that encoding")
    if not sheets:
        first = printable(text.strip().partition("\n")[0][:60])
        raise FileError(
            f"{path} has no header row that names {listed(required)}; its first line is: {first}"
        )
    sheet = max(sheets, key=lambda sheet: len(sheet.columns))
    columns, cells = one_column_each(sheet.columns, path), dict[str, int]()
    table = np.full((len(columns), len(sheet.rows)), np.nan)
    for k, (line, row) in enumerate(sheet.rows):
        if row is _BAD_QUOTES:
            raise FileError(f"{path}, line {line}: a quote is not closed, or has text after it")
        if sheet.separator == " " and sum(map(bool, row)) < sheet.width:
            raise FileError(
                f"{path}, line {line}: there are fewer cells than headings. Between spaces, "
                "a heading is one word and a gap is NA"
            )
        if any(row[sheet.width :]):
            raise FileError(
                f"{path}, line {line}: there are more cells than headings. "
                "Decimal commas need semicolons between the cells"
            )
        for values, (name, column) in zip(table, columns.items(), strict=True):
            if (cell := row[column] if column < len(row) else "").casefold() in MISSING:
                continue
            if not (
                _NUMBER.fullmatch(cell)
                and math.isfinite(value := float(cell.translate(_AS_PYTHON)))
            ):
                raise FileError(
                    f"{path}, line {line}: "
                    f"{printable(cell)[:40]} under {listed([name])} is not a plain number"
                )
            values[k] = value
            cells.setdefault(cell, line)
    if sheet.width > 1 or any("," in cell for cell in cells):
        _require_clear_marks(cells, sheet.separator if sheet.width > 1 else ",", path)
    return dict(zip(columns, table, strict=True))


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    """A spreadsheet would run text that starts like a formula, so that gets a quote."""

    def inert(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        return f"'{printable(cell)}" if cell.lstrip().startswith(tuple("=+-@")) else printable(cell)

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in rows)
    return text.getvalue()
