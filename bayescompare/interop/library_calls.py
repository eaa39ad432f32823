"""The result of `translate`: one penalty, written as the call that applies it in each library."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bayescompare.support.results import Result

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Translation(Result):
    """The penalty `l1·Σ|w| + l2·Σw²` on the summed loss, which is RSS/2 for linear regression.

    Attributes
    ----------
    l1, l2 : float
        The strengths of the two parts.
    family, source : str
        As they were given to `translate`.
    rows, sigma, y_sd : float or None
        Likewise.
    pymc : str
        The equivalent prior, as a line for a `pm.Model` block.
    calls : dict of str to str
        The call for each library.
    table : pandas.DataFrame
        The same calls, one a row.
    findings : list of str
        What the calls assume, in sentences.

    Examples
    --------
    >>> import bayescompare as bc
    >>> bc.translate(3, "textbook", family="linear").calls["sklearn"]
    'Ridge(alpha=6)'
    """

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
            scale = "sigma**2 * " * symbolic + _digits(variance / self.l1)
            line = f'coef = pm.Laplace("coef", mu=0, b={scale}, shape=X.shape[1])'
            if self.l2:
                squares = f"{_digits(self.l2 / variance)} * (coef**2).sum(){' / sigma**2' * symbolic}"
                line += f'; pm.Potential("l2", -{squares})'
            return line
        sd = "sigma * " * symbolic + _digits(math.sqrt(variance / (2 * self.l2)))
        return f'coef = pm.Normal("coef", mu=0, sigma={sd}, shape=X.shape[1])'

    @property
    def calls(self) -> dict[str, str]:
        """What to type in each library, by the name of its convention.

        The Python calls include the solver and tolerance that they need to reach the optimum.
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
        """Give the translation as plain values, for JSON.

        Returns
        -------
        dict
            The strengths, the arguments of `translate`, and `pymc`, `calls` and `findings`.
        """
        return {**vars(self), "pymc": self.pymc, "calls": self.calls, "findings": self.findings}

    @property
    def _linear(self) -> bool:
        return self.family == "linear"

    @property
    def _total(self) -> float:
        return self.l1 + 2 * self.l2

    @property
    def _ratio(self) -> str:
        return _digits(self.l1 / self._total)

    def _scikit_learn(self) -> dict[str, str]:
        if not self._linear:
            solver = "newton-cd" if self.l1 else "newton-cholesky"
            rest = f'l1_ratio={self._ratio}, solver="{solver}", tol=1e-10, max_iter=1000'
            return {
                "sklearn": f"LogisticRegression(alpha={_digits(self._total)}, {rest})",
                "sklearn-C": f"LogisticRegression(C={_digits(1 / self._total)}, {rest})",
            }
        mean, tight = self._per_row(self._total), "tol=1e-12, max_iter=10**6"
        if not self.l1:
            return {"sklearn": f"Ridge(alpha={_digits(self._total)})"}
        if not self.l2:
            return {"sklearn": f"Lasso(alpha={mean}, {tight})"}
        return {"sklearn": f"ElasticNet(alpha={mean}, l1_ratio={self._ratio}, {tight})"}

    def _statsmodels(self) -> dict[str, str]:
        """These avoid the default method, which keeps a weight at 0 once it is 0, and fails on wide tables.

        statsmodels penalises the constant's column too, so that column is given a strength of 0.
        """
        alpha = f"alpha=np.r_[0, [{self._per_row(self._total)}] * p]"
        # Its default trimming can set to 0 the real weight of a column of large numbers.
        tight = 'acc=1e-15, maxiter=10000, trim_mode="size", size_trim_tol=1e-12'
        slsqp = f'method="l1_slsqp", {tight}'
        if self._linear:
            data, rows = "y, X1", "len(y)"
            if self.l2:  # an L2 penalty is the squared error of one more row for each weight
                more = f"{_digits(math.sqrt(2 * self.l2))} * np.eye(p + 1)[1:]"
                data, rows = f"np.r_[y, [0] * p], np.vstack([X1, {more}])", "len(y) + p"
                alpha = f"alpha=np.r_[0, [{_digits(self.l1)}] * p] / ({rows})"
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
        summed = f"alpha=np.r_[0, [{_digits(self.l1)}] * p]"
        return {
            "statsmodels": f"{fit}({alpha}, {slsqp})",
            "statsmodels-logit": f"sm.Logit(y, X1).fit_regularized({summed}, {tight})",
        }

    def _about_statsmodels(self) -> str:
        convention = (
            f"In its own convention the penalty is alpha={self._per_row(self._total)}, L1_wt={self._ratio}"
        )
        if not self._statsmodels():
            return (
                f"No call is given for statsmodels. {convention}, but its one method for a logistic elastic "
                "net can stop far from the optimum, above all on columns that are not standardised."
            )
        names = "For statsmodels, X1 is sm.add_constant(X) and p is the number of columns of X."
        if self._linear:
            rows = " The p added rows are the L2 penalty." if self.l2 else ""
            return f"{names}{rows} {convention}, but OLS.fit_regularized can miss the optimum with those."
        return names if self.l1 else f"{names} The call needs import scipy."

    def _per_row(self, total: float) -> str:
        return f"{_digits(total)}/n" if self.rows is None else _digits(total / self.rows)

    def _textbook(self) -> str:
        variance = (self.sigma or 1) ** 2
        loss = "−Σ log p(y | x)" if not self._linear else "RSS/(2σ²)" if self.sigma else "RSS/2"
        parts = {"Σ|w|": self.l1 / variance, "Σw²": self.l2 / variance}
        return " + ".join([loss, *(f"{_digits(value)}·{norm}" for norm, value in parts.items() if value)])

    def _ours(self) -> str:
        variance = (self.sigma or 1) ** 2
        l1, l2 = _digits(self.l1 / variance), _digits(self.l2 / variance)
        prior = f"Gaussian({l2})" if not self.l1 else f"Elastic({l1}, {l2})" if self.l2 else f"Laplace({l1})"
        # With σ unknown, only ridge has a strength that does not depend on the data.
        sigma = f", sigma={_digits(self.sigma or 1)}" if self._linear and (self.sigma or self.l1) else ""
        return f"bc.{self.family.title()}Regression(bc.{prior}, standardize=False{sigma})"

    def _glmnet(self) -> str:
        if self._linear and self.l2 and self.y_sd is None:
            squares = f"{_digits(2 * self.l2)}*y_sd"
            total = f"({_digits(self.l1)} + {squares})" if self.l1 else squares
            strength = f"{total}/{'n' if self.rows is None else _digits(self.rows)}"
            ratio = f"{_digits(self.l1)}/{total}" if self.l1 else "0"
        else:
            rescaled = self.l1 + 2 * self.l2 * (self.y_sd or 1)
            strength, ratio = self._per_row(rescaled), _digits(self.l1 / rescaled)
        family = "gaussian" if self._linear else "binomial"
        return f'glmnet(X, y, family="{family}", alpha={ratio}, lambda={strength}, standardize=FALSE)'


def _digits(value: float) -> str:
    """Enough digits that a pasted strength passes verification."""
    return f"{value:.12g}"
