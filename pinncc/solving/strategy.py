"""Picks the method for a task."""

from dataclasses import replace

from pinncc.solving.task import Outcome, Task, failed


def solve_task(task: Task) -> Outcome:
    # Each strategy is imported when it is needed, since some load scipy or compiled code.
    if len(task.model.variables) > 1:
        from pinncc.solving.patchwork import solve_patchwork

        return solve_patchwork(task)
    equations = task.model.equations
    if len(equations.conditions) != sum(order for (order,) in equations.orders):
        return failed(
            task,
            "the equations tie the unknowns' states together (their index is above 1); "
            "differentiate the constraint",
        )
    if not equations.own_trial:
        return solve_windows(task, equations.hidden)[0]
    from pinncc.solving.own_trial import with_own_trial

    outcome, start = solve_windows(replace(task, tolerance=task.tolerance / 2), equations.hidden)
    return outcome if outcome.failure else with_own_trial(task, outcome, start)


def solve_windows(task: Task, hidden: tuple[int, ...] | None) -> tuple[Outcome, float | None]:
    """Also returns the initial place, if there is one."""
    from pinncc.solving.initial_values import initial_place, solve_initial_values
    from pinncc.solving.window_space import window_space

    space, start = window_space(task.model, task.seed, hidden), initial_place(task.model.equations)
    if start is not None:
        return solve_initial_values(task, space, start), start
    from pinncc.solving.boundary_values import solve_boundary_values

    return solve_boundary_values(task, space), None
