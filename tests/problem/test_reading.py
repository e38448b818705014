"""How problems are understood, and how malformed ones are refused."""

import json

import numpy as np
import pytest
import sympy as sp
from support.problems import EXAMPLES, at, decay, example, heat, k, poisson, t, u, v, x, y, z

import pinncc
from pinncc import Network, OnBoundary, Problem, ProblemError, Region
from pinncc.problem.statement import Statement

DECAY = y(t).diff(t) + y(t)
STEP = sp.Piecewise((1, x < 0.5), (2, True))
SQUARE = {x: (0, 1), z: (0, 1)}


def first_order(equations=DECAY, domain=None, conditions=None, **options):
    conditions = {y(0): 1} if conditions is None else conditions
    return Problem(equations, domain=domain or {t: (0, 1)}, conditions=conditions, **options)


def rod(equation):
    return Problem(equation, domain={x: (0, 1)}, conditions={u(0): 0, u(1): 1})


MALFORMED = {
    "(such as y'(0))": lambda: first_order(y(t).diff(t, 2) + y(t)),
    "(such as y(0))": lambda: first_order(conditions={}),
    "too many conditions": lambda: first_order(conditions={y(0): 1, y(1): 2}),
    "they need 2 conditions along x, not 1": lambda: heat({u(x, 0): 0, u(0, t): 0}),
    "the equations for v": lambda: first_order(
        [DECAY, v(t).diff(t)],
        conditions={
            y(1): 1,
            v(0): 1,
            v(1): 1,
        },
        unknowns=[v, y],
    ),
    "contradicts": lambda: first_order(y(t).diff(t, 2), conditions=[y(0) - 1, 2 * y(0) - 3]),
    "lies outside the domain": lambda: first_order(conditions={y(2): 1}),
    "write a slope as y(t).diff(t).subs(t, 0)": lambda: first_order(conditions={y(0).diff(t): 1}),
    "must say where it holds": lambda: first_order(conditions={y(t): 1}),
    "cannot depend on t": lambda: first_order(conditions={y(0): t}),
    "not an unknown of the equations": lambda: first_order(conditions={u(0): 1}),
    "but the equations have order 1": lambda: first_order(conditions={at(y(t), t, 0, 2): 1}),
    "is not finite": lambda: first_order(conditions={y(0): float("nan")}),
    "is complex": lambda: first_order(conditions={y(0): 1j}),
    "not a finite real number": lambda: first_order(conditions={y(0): sp.asin(2)}),
    "k, which has no value or range": lambda: first_order(DECAY * k),
    "uses floor, which is not supported": lambda: first_order(DECAY - sp.floor(t)),
    "applies besselj to an unknown": lambda: first_order(DECAY - sp.besselj(0, y(t))),
    "Delays": lambda: first_order(DECAY - y(t - 1)),
    "integrals": lambda: first_order(DECAY - sp.Integral(y(t), (t, 0, 1))),
    "write sp.Eq(a, b), not a == b": lambda: first_order(y(t).diff(t) == y(t)),
    "must be an equality": lambda: first_order(DECAY > 0),
    "must be a number or a sympy expression": lambda: first_order("y' = -y"),
    "1 equation for 2 unknowns": lambda: first_order(DECAY + u(t)),
    "cannot determine": lambda: first_order([DECAY, DECAY + 1, u(t).diff(t) + v(t) + y(t)]),
    "no equation has a derivative": lambda: first_order(y(t) - 1, conditions={}),
    "no equation has an unknown": lambda: first_order(t - 1),
    "two different symbols are named t": lambda: first_order(DECAY * sp.Symbol("t", real=True)),
    "names more than one": lambda: first_order(parameters={t: 1}),
    "low must be below high": lambda: first_order(domain={t: (1, 0)}),
    "must be a pair": lambda: first_order(domain={t: 1}),
    "domain must be a dict": lambda: first_order(domain=(0, 1)),
    "the value of k must be a number": lambda: first_order(parameters={k: "2"}),
    "phi may not contain a parameter": lambda: first_order(phi=k * t, parameters={k: 1}),
    "there is no unknown u": lambda: first_order(phi={u: t}),
    "take no phi or lift": lambda: first_order(phi=t, constraints="soft"),
    'constraints must be "hard" or "soft"': lambda: first_order(constraints="weak"),
    "exponent above 1000": lambda: first_order(phi=t ** (10**9)),
    "order 9; the highest supported is 8": lambda: first_order(y(t).diff(t, 9)),
    "one or more positive widths": lambda: Network(hidden=()),
    "of width 1024": lambda: Network(hidden=(5000,)),
    "is not smooth": lambda: Network(activation=lambda s: sp.Max(s, 0)),
    "has a kink, pole or branch point": lambda: Network(activation=sp.tan),
    "must be a sympy function": lambda: Network(activation=np.tanh),
    "write sp.Derivative(k * u.diff(x), x)": lambda: rod((STEP * u(x).diff(x)).diff(x)),
    "the region is empty": lambda: poisson(Region(SQUARE, x + z < 0), [OnBoundary(u(x, z))]),
    "inequalities joined by &": lambda: poisson(Region(SQUARE, (x < z) | (x > 2)), []),
    "no condition on the boundary of the region": lambda: poisson(Region(SQUARE, x < z), []),
}


@pytest.mark.parametrize("message", MALFORMED)
def test_the_message_names_the_cause(message):
    with pytest.raises(ProblemError) as refusal:
        MALFORMED[message]()
    assert message in str(refusal.value)


def test_unknowns_are_ordered_by_their_conditions_unless_listed():
    equations = [u(t).diff(t) - v(t), v(t).diff(t) + u(t), y(t) - u(t)]
    conditions = {v(0): 1, u(0): 0}
    assert first_order(equations, conditions=conditions).statement.unknowns == ("v", "u", "y")
    listed = first_order(equations, conditions=conditions, unknowns=["y", u, v(t)])
    assert listed.statement.unknowns == ("y", "u", "v")


def test_names_and_sympy_objects_mean_the_same():
    by_object = first_order(DECAY * k, parameters={k: 2}, phi={y(t): sp.sin(t)})
    by_name = first_order(
        DECAY * k, {"t": (0, 1.0)}, [sp.Eq(y(0.0), 1)], parameters={"k": 2}, phi={"y": sp.sin(t)}
    )
    assert by_name.statement == by_object.statement


def test_arguments_may_come_in_another_order_than_the_domain():
    def stated(w):
        conditions = {w.subs(t, 0): sp.cos(x), at(w, x, 0, 1): 0, w.subs(x, 1): sp.cos(1)}
        return Problem(
            w.diff(t) - w.diff(x, 2), domain={x: (0, 1), t: (0, 2)}, conditions=conditions
        )

    assert stated(u(t, x)).statement == stated(u(x, t)).statement


def test_an_unevaluated_derivative_is_expanded():
    flux = (1 + x) * u(x).diff(x)
    lazy, eager = (rod(e).statement.equations[0] for e in (sp.Derivative(flux, x), flux.diff(x)))
    assert sp.expand(lazy.residual - eager.residual) == 0


def test_a_constraint_between_unknowns_takes_one_condition_away():
    problem = first_order([y(t).diff(t) + u(t).diff(t) - 1, y(t) - 2 * u(t)])
    assert pinncc.check(problem).verdict == "admissible"


def test_a_flux_jump_compiles_but_is_refused_by_train():
    solver = pinncc.compile(rod(sp.Derivative(STEP * u(x).diff(x), x)))
    with pytest.raises(ProblemError, match="one smooth network cannot represent"):
        solver.train()


def test_a_continuous_piecewise_flux_trains():
    ramp = sp.Piecewise((1, x < 0.5), (x + 0.5, True))
    solver = pinncc.compile(rod(sp.Derivative(ramp * u(x).diff(x), x)))
    assert len(solver.train(pinncc.Adam(2)).history) == 2


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_statement_survives_the_trip_through_json(name):
    statement = example(name).statement
    assert Statement.from_tree(json.loads(json.dumps(statement.to_tree()))) == statement


def test_repr_shows_the_problem_as_understood():
    assert repr(decay(order=2)) == "Problem(y(t) + y''(t) = 0; t in [0, 1]; y(0) = 1; y'(0) = 0)"
