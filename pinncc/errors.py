"""Every error that pinncc raises on purpose."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pinncc.proofs.report import Report
    from pinncc.runtime.solution import Solution


class PinnccError(Exception):
    """The base of all pinncc's errors."""


class ProblemError(PinnccError, ValueError):
    """The problem, or its file, is malformed or outside what pinncc supports."""


class UsageError(PinnccError, ValueError):
    """An option, argument or point makes no sense."""


class FileError(PinnccError):
    """A file cannot be read or written, or must not be."""


class StaleSolver(PinnccError, ImportError):
    """A generated solver does not fit the installed pinncc."""


class Inadmissible(PinnccError):
    """The trial solution was not proved admissible. `.report` says why."""

    def __init__(self, message: str, report: "Report | None" = None) -> None:
        super().__init__(message)
        self.report = report


class NotCertified(PinnccError):
    """No error bound was proved. The message names the hypothesis that failed."""


class NotConverged(PinnccError):
    """No answer was reached. `.solution` is the best attempt, if there was one."""

    def __init__(self, message: str, solution: "Solution | None" = None) -> None:
        super().__init__(message)
        self.solution = solution
