"""One penalty in the spelling of each library, and as the PyMC prior that it is.

Every convention is a multiple of `total` in `loss + total·(ratio·Σ|w| + (1 − ratio)·Σw²/2)`, where
the loss is summed over rows: the negative log-likelihood, or RSS/2 for linear regression.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

from bayescompare.support.arguments import require_number, require_option
from bayescompare.support.errors import InputError
from bayescompare.support.results import Result

if TYPE_CHECKING:
    import pandas as pd

CONVENTIONS = (
    "textbook",
    "pymc",
    "sklearn",
    "sklearn-C",
    "sklearn-elasticnet",
    "statsmodels",
    "statsmodels-logit",
    "glum",
    "glmnet",
)


def translate(
    strength: float,
    source: str,
    *,
    family: str,
    rows: float | None = None,
    l1_ratio: float | None = None,
    sigma: float | None = None,
    y_sd: float | None = None,
) -> Translation:
    """Convert a penalty's strength from one library's convention into all the others.

    What is not given stays a symbol in the answers, or is asked for if the source cannot be read
    without it.

    Parameters
    ----------
    strength : float
        As the source spells it. For "pymc" it is the Normal's sd or the Laplace's scale.
    source : str
        "textbook", "pymc", "sklearn", "sklearn-C", "sklearn-elasticnet", "statsmodels",
        "statsmodels-logit", "glum" or "glmnet". For linear regression "sklearn" means `Ridge` for an
        L2 penalty, and `Lasso` or `ElasticNet` with an `l1_ratio` above 0.
    family : {"logistic", "linear"}
    rows : float, optional
        The number of rows, or the sum of their weights.
    l1_ratio : float, optional
        0 for L2, 1 for L1, or between them. Left out, the penalty is L2.
    sigma : float, optional
        The noise level of a linear model.
    y_sd : float, optional
        The target's standard deviation over n, which only glmnet uses.

    Returns
    -------
    Translation
        Its `calls` are what to type in each library, and `pymc` is the prior.

    Examples
    --------
    >>> translate(4, "sklearn-C", family="logistic").pymc
    'coef = pm.Normal("coef", mu=0, sigma=2, shape=X.shape[1])'
    """
    require_option("source", source, CONVENTIONS)
    require_option("family", family, ("logistic", "linear"))
    for name, value in {"strength": strength, "rows": rows, "sigma": sigma, "y_sd": y_sd}.items():
        if value is not None or name == "strength":
            require_number(name, value, positive=True)
        if value is not None and not 1e-50 <= value <= 1e50:  # their squares are multiplied together
            raise InputError(f"{name}={value!r} is out of range; give a number from 1e-50 to 1e50.")
    if l1_ratio is not None and not (isinstance(l1_ratio, Real) and 0 <= l1_ratio <= 1):
        raise InputError(f"l1_ratio={l1_ratio!r} is not valid; give a number from 0 (L2) to 1 (L1).")
    linear = family == "linear"
    if not linear and (sigma, y_sd) != (None, None):
        raise InputError("sigma and y_sd belong to linear regression; leave them out for family='logistic'.")
    if source == "sklearn-elasticnet" and (not linear or l1_ratio is None):
        raise InputError(
            "Give l1_ratio: ElasticNet has one, which is 0.5 by default."
            if linear
            else "'sklearn-elasticnet' is for linear regression; use 'sklearn' or 'sklearn-C'."
        )

    l1, l2 = _read(float(strength), source, linear, float(l1_ratio or 0), rows, sigma, y_sd)
    return Translation(family, l1, l2, rows, sigma, y_sd, source)


def _read(
    strength: float, source: str, linear: bool, ratio: float, rows: Any, sigma: Any, y_sd: Any
) -> tuple[float, float]:
    """The penalty as `l1·Σ|w| + l2·Σw²` on the summed loss."""

    def needed(value: float | None, name: str, why: str) -> float:
        if value is None:
            raise InputError(f"Give {name}: {why}.")
        return value

    if source == "textbook":
        variance = (sigma or 1) ** 2
        return strength * ratio * variance, strength * (1 - ratio) * variance
    if source == "pymc":
        if 0 < ratio < 1:
            raise InputError("One width cannot describe an elastic prior. Use l1_ratio=0 (sd) or 1 (scale).")
        variance = (
            needed(sigma, "sigma", "the penalty that a prior equals depends on it") ** 2 if linear else 1
        )
        return (variance / strength, 0.0) if ratio else (0.0, variance / (2 * strength**2))
    if source in ("sklearn-C", "statsmodels-logit") and linear:
        raise InputError(f"source={source!r} is for logistic regression; use {source.split('-')[0]!r}.")
    if source == "statsmodels-logit" and ratio != 1:
        raise InputError("statsmodels' Logit has only an L1 penalty. Give l1_ratio=1, or use 'statsmodels'.")

    total = 1 / strength if source == "sklearn-C" else strength
    averaged = ("sklearn-elasticnet", "statsmodels", "glum", "glmnet")
    if source in averaged or (source == "sklearn" and linear and ratio > 0):
        total *= needed(rows, "rows", f"{source} averages this loss over the rows")
    l2 = total * (1 - ratio) / 2
    if source == "glmnet" and linear and l2:
        l2 /= needed(y_sd, "y_sd", "glmnet divides its L2 penalty by the target's standard deviation")
    return total * ratio, l2


@dataclass(frozen=True, repr=False, eq=False)
class Translation(Result):
    """The penalty `l1·Σ|w| + l2·Σw²` on the summed loss, which is RSS/2 for linear regression."""

    family: str
    l1: float
    l2: float
    rows: float | None
    sigma: float | None
    y_sd: float | None
    source: str

    @property
    def pymc(self) -> str:
        """The prior, to paste into a `pm.Model` block that has the columns as `X`."""
        symbolic = self._linear and self.sigma is None
        variance = (self.sigma or 1) ** 2
        if self.l1:
            scale = "sigma**2 * " * symbolic + _exact(variance / self.l1)
            line = f'coef = pm.Laplace("coef", mu=0, b={scale}, shape=X.shape[1])'
            if self.l2:
                squares = f"{_exact(self.l2 / variance)} * (coef**2).sum(){' / sigma**2' * symbolic}"
                line += f'; pm.Potential("l2", -{squares})'
            return line
        sd = "sigma * " * symbolic + _exact(math.sqrt(variance / (2 * self.l2)))
        return f'coef = pm.Normal("coef", mu=0, sigma={sd}, shape=X.shape[1])'

    @property
    def calls(self) -> dict[str, str]:
        """What to type in each library, by the name of its convention.

        The Python calls carry the solver and tolerance that they need to reach the optimum.
        """
        calls = {"textbook": self._textbook(), "pymc": self.pymc, "bayescompare": self._ours()}
        calls |= self._scikit_learn() | self._statsmodels()
        family = "normal" if self._linear else "binomial"
        calls["glum"] = (
            f'GeneralizedLinearRegressor(family="{family}", alpha={self._per_row(self._total)}, '
            f"l1_ratio={self._ratio}, gradient_tol=1e-10, max_iter=1000)"
        )
        calls["glmnet"] = self._glmnet()
        return calls

    @property
    def title(self) -> str:
        kind = "elastic" if self.l1 and self.l2 else "L1" if self.l1 else "L2"
        return f"One {kind} penalty for {self.family} regression, in each library"

    @property
    def table(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame({"call": self.calls}).rename_axis("library")

    @property
    def findings(self) -> list[str]:
        findings = [
            f"In PyMC: {self.pymc}",
            "The intercept is not penalised, so its prior is pm.Flat. The columns are used as they are: "
            "if one library standardises them, standardise them for all.",
            self._about_statsmodels(),
        ]
        if self._linear and self.source == "sklearn" and not self.l1:
            findings.insert(
                0,
                f"The strength was read as Ridge's alpha, which is ElasticNet(alpha="
                f"{self._per_row(self._total)}, l1_ratio=0). If it is ElasticNet's alpha, the penalty is n "
                "times as strong: use the source 'sklearn-elasticnet'.",
            )
        if self.rows is None:
            findings.append("n is the number of rows; give rows to have it filled in.")
        if self._linear and self.sigma is None:
            known = ", fixed at any value" if self.l1 else ", fixed or a parameter"
            findings.append(
                f"sigma is the noise level in the likelihood{known}; give it to have it filled in."
            )
        if self._linear and self.l2 and self.y_sd is None:
            findings.append("y_sd is sqrt(mean((y - mean(y))^2)), by which glmnet rescales the target.")
        return findings

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "pymc": self.pymc, "calls": self.calls, "findings": self.findings}

    @property
    def _linear(self) -> bool:
        return self.family == "linear"

    @property
    def _total(self) -> float:
        return self.l1 + 2 * self.l2

    @property
    def _ratio(self) -> str:
        return _exact(self.l1 / self._total)

    def _scikit_learn(self) -> dict[str, str]:
        if not self._linear:
            solver = "newton-cd" if self.l1 else "newton-cholesky"
            rest = f'l1_ratio={self._ratio}, solver="{solver}", tol=1e-10, max_iter=1000'
            return {
                "sklearn": f"LogisticRegression(alpha={_exact(self._total)}, {rest})",
                "sklearn-C": f"LogisticRegression(C={_exact(1 / self._total)}, {rest})",
            }
        mean, tight = self._per_row(self._total), "tol=1e-12, max_iter=10**6"
        if not self.l1:
            return {"sklearn": f"Ridge(alpha={_exact(self._total)})"}
        if not self.l2:
            return {"sklearn": f"Lasso(alpha={mean}, {tight})"}
        return {"sklearn": f"ElasticNet(alpha={mean}, l1_ratio={self._ratio}, {tight})"}

    def _statsmodels(self) -> dict[str, str]:
        """Its default method never revives a weight that was once 0, and its ridge is wrong on wide tables.

        It penalises the constant's column too, unless its strength is 0.
        """
        alpha = f"alpha=np.r_[0, [{self._per_row(self._total)}] * p]"
        # Its default trimming can set to 0 the real weight of a column of large numbers.
        tight = 'acc=1e-15, maxiter=10000, trim_mode="size", size_trim_tol=1e-12'
        slsqp = f'method="l1_slsqp", {tight}'
        if self._linear:
            data, rows = "y, X1", "len(y)"
            if self.l2:  # an L2 penalty is the squared error of one more row for each weight
                more = f"{_exact(math.sqrt(2 * self.l2))} * np.eye(p + 1)[1:]"
                data, rows = f"np.r_[y, [0] * p], np.vstack([X1, {more}])", "len(y) + p"
                alpha = f"alpha=np.r_[0, [{_exact(self.l1)}] * p] / ({rows})"
            if not self.l1:
                return {"statsmodels": f"sm.OLS({data}).fit()"}
            # SLSQP fails on a loss in the billions, so both loss and penalty are divided by the target's sd.
            model = f"sm.GLM({data}, var_weights=np.ones({rows}) / y.std())"
            return {"statsmodels": f"{model}.fit_regularized({alpha} / y.std(), {slsqp})"}
        fit = "sm.GLM(y, X1, family=sm.families.Binomial()).fit_regularized"
        if not self.l1:  # it passes no tolerance on to SciPy
            method = "lambda f, x, jac, **_: scipy.optimize.minimize(f, x, jac=jac, tol=1e-12)"
            return {"statsmodels": f"{fit}({alpha}, L1_wt=0, opt_method={method})"}
        if self.l2:
            return {}
        summed = f"alpha=np.r_[0, [{_exact(self.l1)}] * p]"
        return {
            "statsmodels": f"{fit}({alpha}, {slsqp})",
            "statsmodels-logit": f"sm.Logit(y, X1).fit_regularized({summed}, {tight})",
        }

    def _about_statsmodels(self) -> str:
        spelling = f"Its own spelling is alpha={self._per_row(self._total)}, L1_wt={self._ratio}"
        if not self._statsmodels():
            return (
                f"No call is given for statsmodels. {spelling}, but its one method for a logistic elastic "
                "net can stop far from the optimum, above all on columns that are not standardised."
            )
        names = "For statsmodels, X1 is sm.add_constant(X) and p is the number of columns of X."
        if self._linear:
            rows = " The p added rows are the L2 penalty." if self.l2 else ""
            return f"{names}{rows} {spelling}, but OLS.fit_regularized can miss the optimum with those."
        return names if self.l1 else f"{names} The call needs import scipy."

    def _per_row(self, total: float) -> str:
        return f"{_exact(total)}/n" if self.rows is None else _exact(total / self.rows)

    def _textbook(self) -> str:
        variance = (self.sigma or 1) ** 2
        loss = "−Σ log p(y | x)" if not self._linear else "RSS/(2σ²)" if self.sigma else "RSS/2"
        parts = {"Σ|w|": self.l1 / variance, "Σw²": self.l2 / variance}
        return " + ".join([loss, *(f"{_exact(value)}·{norm}" for norm, value in parts.items() if value)])

    def _ours(self) -> str:
        variance = (self.sigma or 1) ** 2
        l1, l2 = _exact(self.l1 / variance), _exact(self.l2 / variance)
        prior = f"Gaussian({l2})" if not self.l1 else f"Elastic({l1}, {l2})" if self.l2 else f"Laplace({l1})"
        # With σ unknown, only ridge has a strength that does not depend on the data.
        sigma = f", sigma={_exact(self.sigma or 1)}" if self._linear and (self.sigma or self.l1) else ""
        return f"bc.{self.family.title()}Regression(bc.{prior}, standardize=False{sigma})"

    def _glmnet(self) -> str:
        if self._linear and self.l2 and self.y_sd is None:
            squares = f"{_exact(2 * self.l2)}*y_sd"
            total = f"({_exact(self.l1)} + {squares})" if self.l1 else squares
            strength = f"{total}/{'n' if self.rows is None else _exact(self.rows)}"
            ratio = f"{_exact(self.l1)}/{total}" if self.l1 else "0"
        else:
            rescaled = self.l1 + 2 * self.l2 * (self.y_sd or 1)
            strength, ratio = self._per_row(rescaled), _exact(self.l1 / rescaled)
        family = "gaussian" if self._linear else "binomial"
        return f'glmnet(X, y, family="{family}", alpha={ratio}, lambda={strength}, standardize=FALSE)'


def _exact(value: float) -> str:
    """Enough digits that a pasted strength passes verification."""
    return f"{value:.12g}"
