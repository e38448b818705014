"""The stages of a training recipe. Each starts from the best weights of the one before."""

from dataclasses import dataclass

from pinncc import limits
from pinncc.runtime.options import positive, whole


@dataclass(frozen=True)
class Stage:
    steps: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", whole(self.steps, "steps", 0, limits.STEPS))


@dataclass(frozen=True)
class Adam(Stage):
    """Adam, with the usual decay rates 0.9 and 0.999."""

    steps: int = 1000
    lr: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "lr", positive(self.lr, "lr"))


@dataclass(frozen=True)
class LBFGS(Stage):
    """scipy's L-BFGS on all points. It ends early only if it cannot lower the loss at all."""

    steps: int = 1000


@dataclass(frozen=True)
class LevenbergMarquardt(Stage):
    """Damped Gauss-Newton on all weights, with geodesic acceleration. For small networks."""

    steps: int = 100
