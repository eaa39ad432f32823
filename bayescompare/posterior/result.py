"""What `sample` returns. pandas, xarray and ArviZ are imported by the methods that need them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescompare.data.dataset import Cells
from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.estimators.problem import Problem
from bayescompare.posterior.diagnostics import Diagnostics
from bayescompare.posterior.identified import centring_note, is_set_by_chosen_prior, logistic_weights
from bayescompare.posterior.runs import Run, evenly, reported_draws, take
from bayescompare.support.arguments import require_option
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import InputError
from bayescompare.support.quiet import quiet
from bayescompare.support.results import Result
from bayescompare.support.words import in_words

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from bayescompare.posterior.loo import Score

_SAMPLERS = {
    "exact": "independent draws from the closed form",
    "hmc": "draws by HMC",
    "nuts": "draws by NUTS",
}
_PREDICT_IN_PYMC = "Give the model its new rows with pm.set_data, and call pm.sample_posterior_predictive."
_READ_THE_DRAWS = "Its parameters are in summary(), and their draws in idata."


class Posterior(Result):
    """Draws from one model's posterior on one table.

    Attributes
    ----------
    idata : ArviZ's `DataTree`, in the user's units. The weights of a column's levels are centred on their
        row-weighted mean, and those of three or more classes on their mean, or on the reference class.
    model : the `BayesianModel`. `problem` is the same object, and raises unless it is a built-in model.
    diagnostics : R-hat, effective sample sizes and divergences.
    has_rows : False if it was saved without its training rows.
    sampler : "exact", "hmc" or "nuts".
    draws : the same draws, uncentred and in the PyMC model's own variables, chain after chain.
    """

    def __init__(self, model: BayesianModel, run: Run, seed: int, diagnostics: Diagnostics) -> None:
        self.model, self.run, self.seed, self.diagnostics = model, run, seed, diagnostics
        self.sampler, self.chains, self.count, self.draws = run.sampler, run.chains, run.count, run.draws
        self._scores: dict[bytes | None, Score] = {}
        self._summaries: dict[float, pd.DataFrame] = {}

    @property
    def problem(self) -> Problem:
        return self._built_in("This", _READ_THE_DRAWS)

    def _built_in(self, purpose: str, remedy: str) -> Problem:
        if not isinstance(self.model, Problem):
            raise InputError(f"{purpose} needs one of bayescompare's estimators, not a PyMC model. {remedy}")
        return self.model

    # The draws

    @cached_property
    def reported(self) -> Parameters:
        """The draws in the user's units, as plain arrays. See `identified`."""
        return reported_draws(self.model, self.draws)

    def thinned(self, most: int) -> Parameters:
        """At most this many of `draws`, evenly spaced."""
        return take(self.draws, evenly(self.count, most))

    @cached_property
    def idata(self) -> xr.DataTree:
        import xarray as xr

        from bayescompare.posterior.inference_data import first_groups

        tree = xr.DataTree.from_dict(first_groups(self.model, self.run, self.reported))
        tree["posterior"].attrs = {"inference_library": "bayescompare", "sampler": self.sampler}
        return tree

    def add(self, *groups: str) -> xr.DataTree:
        """Add groups to `idata`, and return it.

        They are "log_likelihood", "log_prior", "prior", "prior_predictive" and "posterior_predictive".
        What has a flat prior, such as an intercept, keeps its posterior draws in the prior's groups.
        """
        from bayescompare.posterior.inference_data import OPTIONAL, optional_group

        for group in groups:
            require_option("group", group, OPTIONAL)
            if group not in ("prior", "log_prior"):
                self._require_rows(f"the group {group!r}")
        for group in groups:
            if group not in self.idata.children:
                with quiet():
                    self.idata[group] = optional_group(group, self.model, self.run, self.seed)
        return self.idata

    def predictive_sample(self, rows: int = 500, draws: int = 200, prior: bool = False) -> xr.DataTree:
        """Simulated targets beside the observed ones, for at most this many training rows and draws."""
        from bayescompare.posterior.inference_data import predictive_sample

        self._require_rows("a predictive sample")
        with quiet():
            return predictive_sample(self.model, self.run, self.seed, rows, draws, prior)

    def as_logistic(self) -> xr.DataTree:
        """A GNB-2 posterior as logistic weights, `coef` and `intercept`, draw by draw."""
        import xarray as xr

        from bayescompare.posterior.inference_data import by_chain

        encoding, form = logistic_weights(self._built_in("as_logistic", _READ_THE_DRAWS), self.draws)
        by_class = ("class",) * (form["intercept"].ndim - 1)
        dims = {"coef": (*by_class, "feature"), "intercept": by_class}
        coords = {"class": self.classes_.tolist(), "feature": encoding.terms}
        return xr.DataTree.from_dict({"posterior": by_chain(form, self.chains, dims, coords)})

    # Tables

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each parameter's MAP beside its mean, sd and equal-tailed interval, with any odds ratios."""
        from bayescompare.posterior.summaries import summary

        if prob not in self._summaries:
            self._summaries[prob] = summary(self.model, self.run, self.reported, prob)
        return self._summaries[prob].copy()

    def effects(
        self, reference: Mapping[Any, Any] | None = None, against: Any = None, prob: float = 0.95
    ) -> pd.DataFrame:
        """The effect of each term, with each level set against a reference level.

        Effects are on the scale of the link (the target's units, or log-odds) and per unit of a numeric
        column, with the other columns held fixed. A GNB-2 posterior gives the weights that it implies.

        Parameters
        ----------
        reference : mapping from column to level, optional
            The level that a column's others are set against. By default its commonest.
        against : class label, optional
            The class that the others are set against. By default the model's reference class (of two
            classes, the one that is not positive), or else the commonest.
        prob : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            Indexed by term, such as "age" or "health=poor", or by (class, term) with over two classes.
            It has `map`, `mean`, `sd`, `lower` and `upper`; for a level, its `rows`, its `reference` and
            the `reference_rows`; and for classes, the class that it is `against` and the `odds_ratio`
            with `odds_lower` and `odds_upper`.

        Examples
        --------
        >>> import pandas as pd
        >>> import bayescompare as bc
        >>> X = pd.DataFrame({"soil": ["clay", "loam", "sand"] * 4})
        >>> post = bc.sample(bc.LinearRegression(), X, [5, 7, 2, 4, 8, 3, 6, 7, 1, 5, 9, 2])
        >>> list(post.effects(reference={"soil": "sand"}).index)
        ['soil=clay', 'soil=loam']
        """
        from bayescompare.posterior.effects import Contrasts, effects

        problem = self._built_in("effects", _READ_THE_DRAWS)
        return effects(Contrasts.of(problem, reference, against), self.draws, prob)

    def prior_sensitivity(self, most: int = 200) -> pd.DataFrame:
        """How far each parameter moves as the prior is raised to a power; empty for a flat prior.

        `prior` is ArviZ's measure, for which 0.05 is the usual threshold. `shift` is the change in the
        mean, in posterior sds, for a doubled penalty, to first order. Lists the `most` that move most.
        """
        from bayescompare.posterior.summaries import prior_sensitivity

        with quiet():
            return prior_sensitivity(self.model, self.run, self.reported, most)

    def loo(self, rows: Any = None) -> Score:
        """Leave-one-out `log p(y | x)`, as ArviZ's result: of all training rows, or these positions."""
        self._require_rows("leave-one-out")
        key = None if rows is None else repr(np.asarray(rows).tolist()).encode()
        if key not in self._scores:
            with quiet():
                from bayescompare.posterior.loo import leave_one_out

                self._scores[key] = leave_one_out(
                    self.model, self.run, rows, np.random.default_rng([self.seed, 4])
                )
        return self._scores[key]

    # New rows

    @property
    def classes_(self) -> Array:
        if self.model.data.classes is None:
            raise AttributeError("A regression's posterior has no classes.")
        return self.model.data.classes

    def predict(self, X: Any) -> Array:
        """The posterior predictive mean, or the most probable class."""
        mean = self.predict_cells(self._cells(X))
        return mean if self.model.data.classes is None else self.classes_[mean.argmax(1)]

    def predict_proba(self, X: Any) -> Array:
        """Rows × `classes_` of the posterior predictive probabilities."""
        if self.model.data.classes is None:
            raise InputError("A regression has no class probabilities; use predict or predict_interval.")
        return self.predict_cells(self._cells(X))

    def predict_cells(self, cells: Cells) -> Array:
        from bayescompare.posterior.predictions import predictive_mean

        return predictive_mean(self._built_in("Predicting new rows", _PREDICT_IN_PYMC), self.run, cells)

    def predict_interval(self, X: Any, prob: float = 0.95) -> pd.DataFrame:
        """Predictions with intervals: of each class's probability, or of the mean and of a new y."""
        from bayescompare.posterior.predictions import predictive_intervals

        cells = self._cells(X)
        table = predictive_intervals(self.problem, self.run, cells, prob, self.seed)
        return table.set_axis(X.index) if hasattr(X, "iloc") else table

    def _cells(self, X: Any) -> Cells:
        return self._built_in("Predicting new rows", _PREDICT_IN_PYMC).read(X)

    def save(self, path: str | os.PathLike[str], rows: bool = True) -> Path:
        """Write one netCDF file, for `bc.load` and for ArviZ.

        Parameters
        ----------
        path : str or path
            An earlier file there is replaced only by a whole new one.
        rows : bool, default True
            Whether the file holds the training rows. Without them it holds the columns' means, spreads and
            counts, and the posterior still predicts and gives its summaries and effects.

        Returns
        -------
        pathlib.Path
        """
        from bayescompare.posterior.storage import save

        self._built_in("save", "Keep the draws with post.idata.to_netcdf(path).")
        return save(self, path, rows)

    @property
    def has_rows(self) -> bool:
        """False for a posterior that was saved without its training rows."""
        return len(self.model.data) > 0

    def _require_rows(self, purpose: str) -> None:
        if not self.has_rows:
            raise InputError(
                f"This posterior was saved without its training rows, which {purpose} needs. "
                "Save it with rows=True, or with compare --save --with-rows."
            )

    # Display

    @property
    def title(self) -> str:
        return f"Posterior of {self.model.name} for {self.model.data.target}"

    @property
    def table(self) -> pd.DataFrame:
        return self.summary()

    @property
    def passed(self) -> bool:
        return self.diagnostics.passed

    @property
    def caveats(self) -> list[str]:
        """What keeps the intervals from meaning what a reader would take them to."""
        caveats = list(self.model.caveats(self.draws, self.chains))
        if not isinstance(self.model, Problem):
            return caveats
        caveats += self.problem.preprocessing.caveats if self.problem.preprocessing else []
        if is_set_by_chosen_prior(self.problem, self.draws):
            caveats.append(
                "The strength was chosen for prediction, and is so high that the prior does more than the "
                "data to set these intervals. They do not rule out larger effects; for that, use a weak "
                "prior such as Gaussian(sd=1)."
            )
        if getattr(self.problem.estimator, "class_weight", None) is not None:
            caveats.append(
                "class_weight counts each row as several copies, or as part of one. The probabilities and "
                "intervals are those of such a table, not of this one."
            )
        return caveats

    @property
    def findings(self) -> list[str]:
        data, table = self.model.data, self.table
        findings = [
            f"{self.count:,} {_SAMPLERS[self.sampler]}. {self.diagnostics.describe()}",
            f"Prior: {self.model.describe_prior()}. Intervals are 95% and equal-tailed.",
        ]
        if "odds_ratio" in table and len(self.classes_) == 2:
            findings.append(
                f"Odds ratios are for {data.target} = {self.classes_[1]}, per unit of each column."
            )
        findings += self.caveats
        if not isinstance(self.model, Problem):
            return findings
        if against := centring_note(self.problem):
            findings.append(against)
        if zeros := int(table["map_zero"].sum()):
            weights = self.reported["coef"][0].size
            findings.append(
                f"The fit sets {zeros:,} of {weights:,} weights to 0; no posterior mean is sparse."
            )
        if len(outside := table.index[table["map_outside"]]):
            findings.append(f"The MAP lies outside the interval for {in_words(outside, 8)}.")
        return findings
