"""The mode of a PyMC model, from its own log density and nothing else."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bayescompare.support.arrays import Parameters
from bayescompare.support.quiet import quiet
from bayescompare.support.shared import pytensor_lock

if TYPE_CHECKING:
    import pymc as pm


@quiet()
def find_map(pymc_model: pm.Model, *, max_iter: int | None = None) -> Parameters:
    """Find the mode of a PyMC model with continuous parameters.

    It maximises `logp(jacobian=False)` from the model's initial point, and for a small model from four
    other points too. A value at the peak of a Laplace prior, or on a bound, is exactly there. Of several
    modes it returns the highest that it found.

    Parameters
    ----------
    pymc_model : pm.Model
    max_iter : int, optional
        The most Newton steps from one start; 300 by default.

    Returns
    -------
    dict of str to ndarray
        Each free variable and Deterministic, by name.

    Raises
    ------
    NoFiniteOptimumError
        If the density has no highest point.
    ConvergenceError
        If the optimality conditions do not hold where the search ends.
    InputError
        If a parameter is discrete, the density is random, or the likelihood is a step function.

    Examples
    --------
    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     y = pm.Normal("y", pm.Laplace("w", 0, 1), 1, observed=3)
    >>> float(find_map(model)["w"].round(9))
    2.0
    """
    # PyMC is imported here, where its warnings are silenced.
    from bayescompare.verification.mode.objective import Objective
    from bayescompare.verification.mode.restarts import highest_mode

    with pytensor_lock:
        objective = Objective(pymc_model)
        return objective.layout.named(highest_mode(objective, max_iter).x)
