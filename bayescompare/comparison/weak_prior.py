"""A regression under a weak prior, for where the prior that it chose would set its intervals."""

from sklearn.base import clone

from bayescompare.posterior.identified import is_set_by_chosen_prior
from bayescompare.posterior.result import Posterior
from bayescompare.posterior.sampling import sample_problem
from bayescompare.priors import Gaussian
from bayescompare.support.errors import ConvergenceError

_WEAK_SD = 1.0  # on standardised columns, on the scale of the link or in units of σ
_ROWS_A_WEIGHT = 5


def under_a_weak_prior(posterior: Posterior, seed: int) -> Posterior | None:
    """The same regression with intervals that the data set, where a chosen prior has set its own.

    None also if there are too few rows for the data to set them.
    """
    problem = posterior.problem
    if not is_set_by_chosen_prior(problem, posterior.draws):
        return None
    if len(problem.data) < _ROWS_A_WEIGHT * posterior.reported["coef"][0].size:
        return None
    unit = getattr(problem.estimator, "sigma", None) or 1  # with σ known, a prior is in the target's units
    estimator = clone(problem.estimator).set_params(prior=Gaussian(sd=_WEAK_SD * unit), standardize=True)
    try:
        return sample_problem(estimator.problem_on(problem.data), seed=seed)
    except ConvergenceError:
        return None
