"""The table of supported functions.

`CORE` functions are known to every printer and to ball arithmetic. The others are rewritten into
them, and every kind of switch into `Where`.
"""

from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy.logic.boolalg import ITE


class Where(sp.Function):
    """`chosen` where `test` > 0, else `otherwise`. Its derivative ignores the switch itself."""

    nargs = 3

    @classmethod
    def eval(cls, test: sp.Expr, chosen: sp.Expr, otherwise: sp.Expr) -> sp.Expr | None:
        if chosen == otherwise:
            return chosen
        if test.is_number and test.is_comparable and test.is_positive is not None:
            return chosen if test.is_positive else otherwise
        return None

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        test, chosen, otherwise = self.args
        return Where(test, chosen.diff(symbol), otherwise.diff(symbol))

    def _eval_is_real(self) -> bool | None:
        return all(branch.is_real for branch in self.args[1:]) or None


ELEMENTARY = (
    *(sp.exp, sp.log, sp.sin, sp.cos, sp.tanh, sp.sinh, sp.cosh, sp.erf, sp.erfc),
    *(sp.asin, sp.acos, sp.atan, sp.asinh, sp.acosh, sp.atanh),
)
# These have no kernel, so they may depend on the variables and parameters only.
SPECIAL = (sp.gamma, sp.polygamma, sp.besselj, sp.bessely, sp.besseli, sp.besselk)
CORE = (*ELEMENTARY, *SPECIAL, Where)
CONSTANTS = (sp.pi, sp.E, sp.EulerGamma, sp.GoldenRatio, sp.Catalan)
JUMPS = (sp.Piecewise, sp.Heaviside, sp.sign)


def _if(condition: sp.Basic, then: sp.Expr, otherwise: sp.Expr) -> sp.Expr:
    if condition in (sp.true, sp.false):
        return then if condition else otherwise
    first, *rest = condition.args
    match condition:
        case sp.And():
            return _if(first, _if(sp.And(*rest), then, otherwise), otherwise)
        case sp.Or():
            return _if(first, then, _if(sp.Or(*rest), then, otherwise))
        case sp.Not():
            return _if(first, otherwise, then)
        case ITE():
            return _if(first, *(_if(branch, then, otherwise) for branch in rest))
        case sp.Eq() | sp.Ne():
            equal, unequal = (
                (then, otherwise) if isinstance(condition, sp.Eq) else (otherwise, then)
            )
            return _by_sign(first - rest[0], unequal, equal, unequal)
        case sp.Gt() | sp.Lt():
            return Where(condition.gts - condition.lts, then, otherwise)
    return Where(condition.lts - condition.gts, otherwise, then)


def _by_sign(test: sp.Expr, negative: Any, zero: Any, positive: Any) -> sp.Expr:
    return Where(test, positive, Where(-test, negative, zero))


def _piecewise(*pairs: Any) -> sp.Expr:
    value = sp.nan  # where no condition holds
    for branch, condition in reversed(pairs):
        value = _if(condition, branch, value)
    return value


def _largest(first: sp.Expr, *rest: sp.Expr) -> sp.Expr:
    return Where(first - (other := _largest(*rest)), first, other) if rest else first


def _atan2(y: sp.Expr, x: sp.Expr) -> sp.Expr:
    turned = sp.atan(x / y)
    left = _by_sign(y, -sp.pi / 2 - turned, Where(-x, sp.pi, 0), sp.pi / 2 - turned)
    return Where(x, sp.atan(y / x), left)


REWRITES: dict[type, Callable[..., sp.Expr]] = {
    sp.tan: lambda x: sp.sin(x) / sp.cos(x),
    sp.cot: lambda x: sp.cos(x) / sp.sin(x),
    sp.sec: lambda x: 1 / sp.cos(x),
    sp.csc: lambda x: 1 / sp.sin(x),
    sp.coth: lambda x: 1 / sp.tanh(x),
    sp.sech: lambda x: 1 / sp.cosh(x),
    sp.csch: lambda x: 1 / sp.sinh(x),
    sp.sinc: lambda x: Where(x**2, sp.sin(x) / x, 1),
    sp.atan2: _atan2,
    sp.Abs: lambda x: Where(x, x, -x),
    sp.sign: lambda x: _by_sign(x, -1, 0, 1),
    sp.Heaviside: lambda x, middle: _by_sign(x, 0, middle, 1),
    sp.Max: _largest,
    sp.Min: lambda *values: -_largest(*(-value for value in values)),
    sp.Piecewise: _piecewise,
}
LOGIC = (sp.And, sp.Or, sp.Not, ITE, sp.Eq, sp.Ne, sp.Lt, sp.Le, sp.Gt, sp.Ge)
OPERATIONS = (
    *(sp.Add, sp.Mul, sp.Pow, sp.functions.elementary.piecewise.ExprCondPair),
    *(*CORE, *REWRITES, *LOGIC),
)


def lowered(expression: sp.Expr) -> sp.Expr:
    """The same function in terms of `CORE` alone."""
    if not expression.has(*REWRITES):
        return expression
    if isinstance(expression, sp.Piecewise):  # sympy would simplify one that is rebuilt
        return _piecewise(*((lowered(e), lowered(c)) for e, c in expression.args))
    arguments = [lowered(argument) for argument in expression.args]
    return lowered(REWRITES.get(type(expression), expression.func)(*arguments))


def supported_names() -> str:
    return ", ".join(
        sorted((f.__name__ for f in (*CORE, *REWRITES) if f is not Where), key=str.lower)
    )
