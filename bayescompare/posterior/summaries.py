"""Tables with a row for each parameter: estimates, and their sensitivity to the prior."""

import numpy as np
import pandas as pd

from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.estimators.problem import Problem
from bayescompare.posterior.diagnostics import screen
from bayescompare.posterior.identified import identified
from bayescompare.posterior.runs import Run, flattened
from bayescompare.support.arguments import require_share
from bayescompare.support.arrays import Array, Parameters

_POWER = 0.99  # ArviZ raises the prior to this power, and to its inverse


def interval(values: Array, prob: float) -> Array:
    """The two ends of the equal-tailed interval along the second axis.

    They are `np.quantile`'s, whose selection takes several times as long as a vectorised sort.
    """
    require_share("prob", prob, 0.95)
    ordered = np.moveaxis(values, 1, -1).copy()
    ordered.sort()
    place = (ordered.shape[-1] - 1) * np.array([1 - prob, 1 + prob]) / 2
    below, above = ordered[..., np.floor(place).astype(int)], ordered[..., np.ceil(place).astype(int)]
    return np.moveaxis(below + place % 1 * (above - below), -1, 0)


def estimates(values: Array, mode: Array | None, prob: float, index: pd.Index) -> pd.DataFrame:
    """From quantities × draws: any MAP beside the mean, the sd and the interval."""
    lower, upper = interval(values, prob)
    columns = {
        "map": mode,
        "mean": values.mean(1),
        "sd": values.std(1, ddof=1),
        "lower": lower,
        "upper": upper,
    }
    return pd.DataFrame({name: column for name, column in columns.items() if column is not None}, index=index)


def ratios(effects: pd.DataFrame, of: str) -> pd.DataFrame:
    """The exponentials of effects, in columns such as `odds_ratio`, `odds_lower` and `odds_upper`."""
    with np.errstate(over="ignore"):
        values = np.exp(effects[["mean", "lower", "upper"]].to_numpy())
    return pd.DataFrame(values, effects.index, [f"{of}_ratio", f"{of}_lower", f"{of}_upper"])


def summary(model: BayesianModel, run: Run, reported: Parameters, prob: float) -> pd.DataFrame:
    if isinstance(model, Problem):
        return _summary_with_map(model, run, reported, prob)
    values = flattened(reported, run.count)
    table = estimates(values, None, prob, pd.Index(model.labels(), name="parameter", dtype=str))
    table = table.assign(**_convergence(values, run))
    if switching := model.label_dependent(run.draws, run.chains):
        table["labels_switch"] = table.index.isin(model.labels(switching))
        # An average over components that have changed places describes none of them.
        table.loc[table["labels_switch"], ["mean", "sd", "lower", "upper"]] = np.nan
    return table


def _convergence(values: Array, run: Run) -> Parameters:
    rhat, bulk, tail = screen(values.reshape(-1, run.chains, run.count // run.chains))
    return {"ess_bulk": bulk, "ess_tail": tail, "r_hat": rhat}


def _summary_with_map(problem: Problem, run: Run, reported: Parameters, prob: float) -> pd.DataFrame:
    values, fitted = flattened(reported, run.count), problem.report(problem.mode)
    mode = flattened(identified(problem, fitted), 1)[:, 0]
    table = estimates(values, mode, prob, pd.Index(problem.labels(), name="parameter", dtype=str))
    is_coef = np.repeat([name == "coef" for name in fitted], [np.size(part) for part in fitted.values()])
    if problem.ratio_of and "coef" in reported:
        table = pd.concat(
            [table, ratios(table, problem.ratio_of).mul(np.where(is_coef, 1, np.nan), axis=0)], axis=1
        )
    varies = table["lower"] < table["upper"]
    return table.assign(
        **_convergence(values, run),
        map_outside=((mode < table["lower"]) | (mode > table["upper"])) & varies,
        map_zero=is_coef & (flattened(fitted, 1)[:, 0] == 0) & varies,  # centring moves a zero off 0
    )


def prior_sensitivity(model: BayesianModel, run: Run, reported: Parameters, most: int) -> pd.DataFrame:
    """Power-scaling (Kallioinen et al., 2024): reweight the draws as if the prior were a little stronger."""
    from arviz_stats.base import array_stats

    log_prior = model.log_prior(run.draws) + np.zeros(run.count)
    log_prior -= log_prior.mean()
    values = flattened(reported, run.count)
    sd = values.std(1)
    if switching := model.label_dependent(run.draws, run.chains):
        sd[np.isin(model.labels(), model.labels(switching))] = 0
    moved = np.flatnonzero((sd > 0) & (np.ptp(log_prior) > 0))
    # The derivative of a posterior mean in the prior's power is its covariance with the log prior.
    shift = (values[moved] - values[moved].mean(1, keepdims=True)) @ log_prior / (run.count * sd[moved])
    kept = np.sort(np.argsort(-np.abs(shift))[:most])
    weaker, stronger = (np.exp((power - 1) * log_prior)[None] for power in (_POWER, 1 / _POWER))
    distance = [
        float(array_stats.power_scale_sense(draws[None], weaker, stronger, _POWER, 1 / _POWER))
        for draws in values[moved[kept]]
    ]
    index = pd.Index(model.labels(), name="parameter", dtype=str)[moved[kept]]
    return pd.DataFrame({"prior": distance, "shift": shift[kept]}, index=index, dtype=float)
