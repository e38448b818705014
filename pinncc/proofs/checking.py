"""From a statement to a trial solution and its report, within the time budget."""

from pinncc import limits
from pinncc.intervals.budget import OutOfTime, time_limit
from pinncc.problem.statement import Statement
from pinncc.proofs.admissibility import findings
from pinncc.proofs.report import Finding, Report
from pinncc.trial.trial import Trial, build_trial


def checked_trial(statement: Statement) -> tuple[Trial | None, Report]:
    """There is no trial solution only if the time ran out before it was built."""
    trial, found = None, []
    try:
        with time_limit(limits.PROOF_SECONDS):
            trial = build_trial(statement)
            for finding in findings(trial):
                found.append(finding)
    except OutOfTime:
        found.append(
            Finding("undecided", "the rest", f"the budget of {limits.PROOF_SECONDS} s ran out")
        )
    lines = statement.description() + (describe(trial) if trial else [])
    return trial, Report(tuple(lines), tuple(found))


def describe(trial: Trial) -> list[tuple[str, str]]:
    statement, show = trial.statement, trial.statement.show
    lines = []
    for name, part, typed in zip(show.unknowns, trial.parts, statement.phi, strict=True):
        phi = part.phi if typed is None else typed
        terms = [show(term) for term in (part.lift, part.free) if term != 0]
        factor = "" if phi == 1 else f"({show(phi)})*" if phi.is_Add else f"{show(phi)}*"
        lines.append(("trial", f"{name} = {' + '.join([*terms, factor + show(part.network)])}"))
    lines += [
        ("penalty", f"{statement.spelled(p.condition)}, because {p.reason}")
        for p in trial.penalties
    ]
    return lines + [("note", note) for note in trial.notes]
