"""Small pieces of wording that messages share."""

from collections.abc import Iterable


def printable(text: str) -> str:
    """A user's text on one line, with line breaks and control characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def listed(names: Iterable[object]) -> str:
    return ", ".join(printable(str(name)) for name in names) or "none"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def labelled(lines: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{label:<11} {text}" for label, text in lines)
