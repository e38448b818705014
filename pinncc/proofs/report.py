"""The outcome of checking a problem."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from pinncc.text import Lines

Outcome = Literal["proved", "refuted", "undecided"]
Verdict = Literal["admissible", "inadmissible", "undecided"]


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    claim: str
    detail: str = ""  # the witness of a refutation, or what stopped the proof

    def __str__(self) -> str:
        return f"{self.claim}: {self.detail}" if self.detail else self.claim


@dataclass(frozen=True, repr=False)
class Report(Lines):
    """`verdict` is "admissible", "inadmissible" or "undecided"; `str()` explains it."""

    description: tuple[tuple[str, str], ...]  # the problem and trial solution, as labelled lines
    findings: tuple[Finding, ...]

    @property
    def verdict(self) -> Verdict:
        outcomes = {finding.outcome for finding in self.findings}
        if "refuted" in outcomes:
            return "inadmissible"
        return "undecided" if "undecided" in outcomes else "admissible"

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "problem": [list(line) for line in self.description],
            "findings": [asdict(finding) for finding in self.findings],
        }

    @property
    def lines(self) -> list[tuple[str, str]]:
        findings = [(finding.outcome, str(finding)) for finding in self.findings]
        return [*self.description, *findings, ("verdict", self.verdict)]
