"""Small pieces of wording that messages share."""

from collections.abc import Iterable
from html import escape


def printable(text: str) -> str:
    """A user's text on one line, with line breaks and control characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def listed(names: Iterable[object]) -> str:
    return ", ".join(printable(str(name)) for name in names) or "none"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def labelled(lines: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{label:<11} {text}" for label, text in lines)


def html_table(lines: Iterable[tuple[str, str]]) -> str:
    """The same lines, for a notebook."""
    cell = '<{0} style="text-align: left"><code>{1}</code></{0}>'
    rows = (cell.format("th", escape(a)) + cell.format("td", escape(b)) for a, b in lines)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


class Lines:
    """Shows its labelled lines, in print and in notebooks."""

    @property
    def lines(self) -> list[tuple[str, str]]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return labelled(self.lines)

    def _repr_html_(self) -> str:
        return html_table(self.lines)
