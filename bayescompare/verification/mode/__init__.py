"""The mode of a PyMC model, from its own log density and nothing else."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bayescompare.support.arrays import Parameters
from bayescompare.support.quiet import quiet

if TYPE_CHECKING:
    import pymc as pm


@quiet()
def find_map(pymc_model: pm.Model, *, max_iter: int | None = None) -> Parameters:
    """The mode of a PyMC model with continuous parameters: each free variable and Deterministic by name.

    It maximises `logp(jacobian=False)` from the model's initial point. A value at the peak of a Laplace
    prior, or on a bound, is exactly there. Of several modes it finds one.

    Raises `NoFiniteOptimumError` if the density has no highest point, and `ConvergenceError` if the
    optimality conditions do not hold after `max_iter` Newton steps.
    """
    # PyMC is imported here, where its warnings are silenced.
    from bayescompare.verification.mode.graphs import untraced
    from bayescompare.verification.mode.objective import Objective
    from bayescompare.verification.mode.restarts import highest_mode

    with untraced():
        objective = Objective(pymc_model)
        return objective.layout.named(highest_mode(objective, max_iter).x)
