"""The posterior mode of a PyMC model, found from its log density alone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bayescompare.support.arrays import Parameters
from bayescompare.support.quiet import quiet
from bayescompare.support.shared import pytensor_lock

if TYPE_CHECKING:
    import pymc as pm


@quiet()
def find_map(pymc_model: pm.Model, *, max_iter: int | None = None) -> Parameters:
    """Find the posterior mode of a PyMC model with continuous parameters.

    It maximises `logp(jacobian=False)` by Newton's method from the model's initial point, and for a small
    model from four other points too, and returns the highest mode that it finds. A value at the peak of a
    Laplace prior, or on a bound, is returned exactly.

    Parameters
    ----------
    pymc_model : pymc.Model
        The model. It is not changed, and nothing is compiled.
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
    TooLargeError
        If more than 6,000 parameters depend on each other.

    Examples
    --------
    >>> import pymc as pm
    >>> import bayescompare as bc
    >>> with pm.Model() as model:
    ...     y = pm.Normal("y", pm.Laplace("w", 0, 1), 1, observed=3)
    >>> float(bc.find_map(model)["w"].round(9))  # the observation, soft-thresholded by 1
    2.0
    """
    # PyMC is imported here, where its warnings are silenced.
    from bayescompare.verification.mode.objective import Objective
    from bayescompare.verification.mode.restarts import highest_mode

    with pytensor_lock:
        objective = Objective(pymc_model)
        return objective.layout.named(highest_mode(objective, max_iter).x)
