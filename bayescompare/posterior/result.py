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
    """Draws from one model's posterior on one table, as `sample` and `load` return them.

    For a PyMC model of your own, predictions for new rows, `effects` and `save` are not available.

    Attributes
    ----------
    idata : xarray.DataTree
        For ArviZ, in the user's units. In a built-in regression the weights of a column's levels are centred
        on their row-weighted mean, and those of three or more classes on their mean or the reference class.
    model : BayesianModel
        The model, with the rows that it observes.
    run : Run
        The sampler's own output.
    diagnostics : Diagnostics
        R-hat, effective sample sizes and divergences.
    sampler : {"exact", "hmc", "nuts"}
        What made the draws.
    draws : dict of numpy.ndarray
        The same draws, uncentred and in the PyMC model's own variables, chain after chain.
    chains, count, seed : int
        The number of chains, the number of draws in all, and the random seed.

    Examples
    --------
    >>> import bayescompare as bc
    >>> post = bc.sample(bc.LinearRegression(bc.Flat()), [[x] for x in range(8)], [1, 3, 4, 8, 9, 10, 14, 15])
    >>> post.summary().loc["coef[x0]", ["map", "lower", "upper"]].astype(float).round(1).tolist()
    [2.0, 1.7, 2.4]
    """

    def __init__(self, model: BayesianModel, run: Run, seed: int, diagnostics: Diagnostics) -> None:
        self.model, self.run, self.seed, self.diagnostics = model, run, seed, diagnostics
        self.sampler, self.chains, self.count, self.draws = run.sampler, run.chains, run.count, run.draws
        self._scores: dict[bytes | None, Score] = {}
        self._summaries: dict[float, pd.DataFrame] = {}

    @property
    def problem(self) -> Problem:
        """The built-in model on its table."""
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
        """Evenly spaced draws.

        Parameters
        ----------
        most : int
            The largest number to return.

        Returns
        -------
        dict of numpy.ndarray
            As `draws`.
        """
        return take(self.draws, evenly(self.count, most))

    @cached_property
    def idata(self) -> xr.DataTree:
        """The draws as ArviZ's `DataTree`."""
        import xarray as xr

        from bayescompare.posterior.inference_data import first_groups

        tree = xr.DataTree.from_dict(first_groups(self.model, self.run, self.reported))
        tree["posterior"].attrs = {"inference_library": "bayescompare", "sampler": self.sampler}
        return tree

    def add(self, *groups: str) -> xr.DataTree:
        """Add groups to `idata`, and return it.

        A variable with a flat prior, such as an intercept, keeps its posterior draws in the prior's groups.

        Parameters
        ----------
        *groups : {"log_likelihood", "log_prior", "prior", "prior_predictive", "posterior_predictive"}
            The groups to add.

        Returns
        -------
        xarray.DataTree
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
        """Simulated targets beside the observed ones, for a predictive check.

        Parameters
        ----------
        rows : int, default 500
            The most training rows to simulate; they are picked at random.
        draws : int, default 200
            The most draws to use.
        prior : bool, default False
            Whether to simulate from the prior and not from the posterior.

        Returns
        -------
        xarray.DataTree
            With `observed_data`, and `posterior_predictive` or `prior_predictive`.
        """
        from bayescompare.posterior.inference_data import predictive_sample

        self._require_rows("a predictive sample")
        with quiet():
            return predictive_sample(self.model, self.run, self.seed, rows, draws, prior)

    def as_logistic(self) -> xr.DataTree:
        """A GNB-2 posterior as the weights of a logistic regression, draw by draw.

        Returns
        -------
        xarray.DataTree
            Its `posterior` holds `coef` and `intercept`.
        """
        import xarray as xr

        from bayescompare.posterior.inference_data import by_chain

        encoding, form = logistic_weights(self._built_in("as_logistic", _READ_THE_DRAWS), self.draws)
        by_class = ("class",) * (form["intercept"].ndim - 1)
        dims = {"coef": (*by_class, "feature"), "intercept": by_class}
        coords = {"class": self.classes_.tolist(), "feature": encoding.terms}
        return xr.DataTree.from_dict({"posterior": by_chain(form, self.chains, dims, coords)})

    # Tables

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Each parameter's estimates and diagnostics.

        Parameters
        ----------
        prob : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            One row a parameter, with `mean`, `sd`, `lower`, `upper`, `ess_bulk`, `ess_tail` and `r_hat`. A
            built-in model adds its `map`, and any odds ratios or rate ratios.
        """
        from bayescompare.posterior.summaries import summary

        if prob not in self._summaries:
            self._summaries[prob] = summary(self.model, self.run, self.reported, prob)
        return self._summaries[prob].copy()

    def effects(
        self, reference: Mapping[Any, Any] | None = None, against: Any = None, prob: float = 0.95
    ) -> pd.DataFrame:
        """The effect of each term, with each level set against a reference level.

        Effects are on the scale of the link (the target's units, log-odds or log rates) and per unit of a
        numeric column, with the other columns held fixed. A GNB-2 posterior gives the weights it implies.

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
            with `odds_lower` and `odds_upper`. Counts have `rate_ratio`, `rate_lower` and `rate_upper`.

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
        """How far each parameter moves when the prior is raised to a power (Kallioinen et al., 2024).

        Parameters
        ----------
        most : int, default 200
            The number of parameters to list, from those that move most.

        Returns
        -------
        pandas.DataFrame
            `prior` is ArviZ's measure, for which 0.05 is the usual threshold. `shift` is the change in the
            mean, in posterior sds, for a doubled penalty, to first order. It is empty for a flat prior.
        """
        from bayescompare.posterior.summaries import prior_sensitivity

        with quiet():
            return prior_sensitivity(self.model, self.run, self.reported, most)

    def loo(self, rows: Any = None) -> Score:
        """Leave-one-out cross-validation of `log p(y | x)`.

        Parameters
        ----------
        rows : array of int or bool, optional
            The positions of the training rows to score, or a mask of them. By default all are scored.

        Returns
        -------
        Score
            ArviZ's leave-one-out result, with `elpd`, `se` and `elpd_i`, and also the `method` ("exact",
            "psis" or "folds"), the Monte Carlo error `mcse`, and each row's held-out `prediction`.
        """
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
        """The labels of the classes; of two, the positive one is last."""
        if self.model.data.classes is None:
            raise AttributeError("A regression's posterior has no classes.")
        return self.model.data.classes

    def predict(self, X: Any) -> Array:
        """The posterior predictive mean, or the most probable class.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.

        Returns
        -------
        numpy.ndarray of shape (rows,)
        """
        mean = self._predict_cells(self._cells(X))
        return mean if self.model.data.classes is None else self.classes_[mean.argmax(1)]

    def predict_proba(self, X: Any) -> Array:
        """The posterior predictive probability of each class.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.

        Returns
        -------
        numpy.ndarray of shape (rows, classes)
            The columns are in the order of `classes_`.
        """
        if self.model.data.classes is None:
            raise InputError("A regression has no class probabilities; use predict or predict_interval.")
        return self._predict_cells(self._cells(X))

    def _predict_cells(self, cells: Cells) -> Array:
        from bayescompare.posterior.predictions import predictive_mean

        return predictive_mean(self._built_in("Predicting new rows", _PREDICT_IN_PYMC), self.run, cells)

    def predict_interval(self, X: Any, prob: float = 0.95) -> pd.DataFrame:
        """Predictions with intervals.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.
        prob : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            For a numeric target, `mean` with `mean_lower` and `mean_upper`, and the `lower` and `upper` ends
            for a new observation. For classes, the `prediction`, and each probability with its interval.
        """
        from bayescompare.posterior.predictions import predictive_intervals

        cells = self._cells(X)
        table = predictive_intervals(self.problem, self.run, cells, prob, self.seed)
        return table.set_axis(X.index) if hasattr(X, "iloc") else table

    def log_predictive(self, X: Any, y: Any) -> Array:
        """The log posterior predictive density of new rows, `log p(y | x, data)`.

        Its sum over a test set estimates the same thing as `loo().elpd` does on the training rows.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.
        y : array or series
            Their targets.

        Returns
        -------
        numpy.ndarray of shape (rows,)
            The log of a probability for classes and counts, and otherwise of a density in the target's
            own units.

        Examples
        --------
        >>> import numpy as np
        >>> import bayescompare as bc
        >>> post = bc.sample(bc.NaiveBayes(), [["a"], ["a"], ["b"], ["b"]], ["no", "no", "yes", "yes"])
        >>> np.exp(post.log_predictive([["a"], ["a"]], ["no", "yes"])).round(2).tolist()
        [0.67, 0.33]
        """
        from bayescompare.posterior.predictions import log_predictive, new_targets

        cells = self._cells(X)
        return log_predictive(self.problem, self.run, cells, new_targets(self.model.data, y, len(cells)))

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
        """Whether the run met its diagnostics."""
        return self.diagnostics.passed

    @property
    def caveats(self) -> list[str]:
        """What keeps the intervals from meaning what a reader would take them to."""
        caveats = list(self.model.caveats(self.draws, self.chains))
        if not isinstance(self.model, Problem):
            return caveats
        if is_set_by_chosen_prior(self.problem, self.draws):
            caveats.append(
                "The strength was chosen for prediction, and is so high that the prior does more than the "
                "data to set these intervals. They do not rule out larger effects; for that, use a weak "
                "prior such as Gaussian(sd=1)."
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
        elif isinstance(self.model, Problem) and self.model.ratio_of and self.model.data.classes is None:
            findings.append(f"{self.model.ratio_of.capitalize()} ratios are per unit of each column.")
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
