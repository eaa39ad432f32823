"""What `compare` returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayescompare.comparison.entries import Entry, lead
from bayescompare.comparison.measures import Measures
from bayescompare.comparison.verdict import accuracy_caveat, verdict
from bayescompare.comparison.weak_prior import under_a_weak_prior
from bayescompare.support.results import Result, json_number
from bayescompare.support.words import in_words, number

if TYPE_CHECKING:
    from bayescompare.data.dataset import Dataset
    from bayescompare.data.tables import Table
    from bayescompare.posterior.result import Posterior
    from bayescompare.verification.certificate import Verification

HEADINGS = {
    "elpd_diff": "diff",
    "log_loss": "log loss",
    "map_log_loss": "MAP loss",
    "auc": "AUC",
    "brier": "Brier",
    "rmse": "RMSE",
    "map_rmse": "MAP RMSE",
    "r2": "R²",
}


@dataclass(repr=False, eq=False)
class Comparison(Result):
    """Models ranked by held-out `log p(y | x)`, as `compare` returns them.

    Attributes
    ----------
    table : pandas.DataFrame
        One row a model, best first: `elpd` and `se`, `elpd_diff` and `dse`, the `method` of scoring, other
        held-out measures, and whether it was `verified` (None for a model without a solver).
    verifications : dict of Verification
        The certificate of each built-in or converted model.
    studies : dict of Result
        The learning curves and other studies.
    left_out, skipped : dict of str
        The reason, for each model that is not ranked and each study that does not apply.
    prepared : Table
        What was done with each column.
    data : Dataset
        The rows as the built-in models read them.
    entries, measures : dict
        Each model's held-out scores row by row, and its other measures.
    baseline : str
        The name of the model without columns.
    notes : list of str
        What was done to the table.
    arguments : dict
        The arguments that repeat the run.
    command : str or None
        The shell line that repeats it.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> import bayescompare as bc
    >>> result = bc.compare(*load_diabetes(return_X_y=True), ["ridge"], studies=False)
    >>> result.best, result.beats_baseline("ridge"), result.passed
    ('ridge', True, True)
    """

    prepared: Table  # what was done with each column
    data: Dataset
    entries: dict[str, Entry]  # best first
    measures: dict[str, Measures]
    verifications: dict[str, Verification]
    left_out: dict[str, str]  # the reason, for each model that is not ranked
    baseline: str
    studies: dict[str, Result]
    skipped: dict[str, str]  # the reason, for each study that does not apply
    notes: list[str]
    arguments: dict[str, Any]  # those that repeat the run
    command: str | None

    @property
    def title(self) -> str:
        return f"Predicting {self.prepared.target}"

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a model, best first, unrounded. `elpd_diff` is against the best."""
        rows = {}
        for name, entry in self.entries.items():
            difference = lead(entry, self.entries[self.best])
            rows[name] = {
                "elpd": entry.elpd,
                "se": entry.se,
                "elpd_diff": difference.size,
                "dse": difference.se,
                "mcse": entry.mcse,
                "method": entry.method,
                **self.measures[name].values,
                "verified": self.verifications[name].passed if name in self.verifications else None,
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("name")

    @property
    def brief(self) -> pd.DataFrame:
        """The table as text, rounded for reading."""
        formats: dict[str, Callable[[float], str]]
        formats = dict.fromkeys(["elpd", "se", "elpd_diff", "dse"], "{:z.1f}".format)
        if self.data.classes is None:
            formats |= dict.fromkeys(["rmse", "map_rmse"], partial(number, digits=4)) | {
                "r2": "{:z.3f}".format
            }
        else:
            formats |= dict.fromkeys(["log_loss", "map_log_loss", "auc", "brier"], "{:z.3f}".format)
            formats["accuracy"] = "{:.1%}".format
        shown = [column for column in self.table if column in formats]
        text = {c: self.table[c].map(formats[c], na_action="ignore").fillna("") for c in shown}
        if any(entry.problem is None for entry in self.entries.values()):
            text = {c: values for c, values in text.items() if values.any() and not c.startswith("map_")}
        if "models" in self.arguments:
            text["method"] = self.table["method"]
        return pd.DataFrame(text).rename(columns=HEADINGS).rename_axis("model")

    @property
    def findings(self) -> list[str]:
        return [*self.verdict, *self.cautions, *self.remarks]

    @property
    def verdict(self) -> list[str]:
        """Which model to use and how sure that is. The first sentence stands alone."""
        return verdict(self.entries, self.measures, self.baseline)

    @property
    def cautions(self) -> list[str]:
        """Reasons to distrust the ranking."""
        failures = [
            f"{name} failed verification. {check.findings[0]}"
            for name, check in self.verifications.items()
            if check.failed
        ]
        doubts = [
            f"The score of {name} rests on rows whose estimate is unreliable."
            for name, entry in self.entries.items()
            if not entry.is_reliable
        ]
        return [*self.prepared.warnings, *failures, *doubts]

    @property
    def remarks(self) -> list[str]:
        """How the models were scored, and what was left out."""
        absent = [f"{name} was left out. {reason}" for name, reason in self.left_out.items()]
        own = [f"{name}: {' '.join(entry.notes)}" for name, entry in self.entries.items() if entry.notes]
        return [*absent, *self._how_scored(), *own, *accuracy_caveat(self.data), *self.notes]

    def _how_scored(self) -> list[str]:
        sentences, entries = [], self.entries
        if on_folds := [name for name, entry in entries.items() if entry.method == "folds"]:
            sentences.append(
                f"{in_words(on_folds)} {'are' if len(on_folds) > 1 else 'is'} scored on folds, which "
                "train on fewer rows than leave-one-out does. So each difference from such a model is taken "
                "with both scored on the same folds, and need not equal the difference of their elpds."
            )
        if len({entry.is_discrete for entry in entries.values()}) > 1:
            continuous = [name for name, entry in entries.items() if not entry.is_discrete]
            sentences.append(
                "Some models give probabilities to whole numbers, so to be comparable each continuous one "
                f"({in_words(continuous)}) is scored by its probability of {self.data.target} ± ½."
            )
        return sentences

    @cached_property
    def explained(self) -> str | None:
        """The model whose effects the report opens with: the best built-in one, preferring weights."""
        rivals = {name: e.problem for name, e in self.entries.items() if e.problem and name != self.baseline}
        return min(rivals, key=lambda name: not rivals[name].has_weights, default=None)

    @cached_property
    def weak_prior(self) -> Posterior | None:
        """`explained` under a weak prior, if its own intervals mostly repeat the prior that was chosen."""
        if self.explained is None:
            return None
        return under_a_weak_prior(self.posteriors[self.explained], self.arguments["seed"])

    def beats_baseline(self, name: str) -> bool:
        """Whether a model's lead over the baseline is more than two standard errors, and more than 4.

        Parameters
        ----------
        name : str
            A model in the ranking.

        Returns
        -------
        bool
        """
        return lead(self.entries[name], self.entries[self.baseline]).is_clear

    @property
    def best(self) -> str:
        """The name of the model that ranks first."""
        return next(iter(self.entries))

    @property
    def tied(self) -> list[str]:
        """The best model and those that cannot be told apart from it."""
        best = self.entries[self.best]
        return [name for name, entry in self.entries.items() if not lead(best, entry).is_clear]

    @property
    def passed(self) -> bool:
        """False if some solver and its PyMC model differ, or one of them did not converge."""
        return not any(check.failed for check in self.verifications.values())

    @property
    def posteriors(self) -> dict[str, Posterior]:
        """By name, best first. A scikit-learn model that was refitted on folds has none."""
        return {name: entry.posterior for name, entry in self.entries.items() if entry.posterior}

    def to_dict(self) -> dict[str, Any]:
        """The comparison as strict JSON values.

        Returns
        -------
        dict
            What `--json` prints. A number that is not finite is None, as is what does not apply to a model.
        """
        classes = self.data.classes
        return {
            "task": self.prepared.task,
            "target": self.prepared.target,
            "classes": None if classes is None else [str(label) for label in classes],
            "rows": len(self.data),
            "scored_rows": len(self.entries[self.best].pointwise),
            "columns": self.prepared.roles,
            "seed": self.arguments["seed"],
            "best": self.best,
            "tied": self.tied,
            "passed": self.passed,
            "models": [self._record(name, row) for name, row in self.table.to_dict("index").items()],
            "left_out": self.left_out,
            "verdict": self.findings,
            "notes": self.prepared.notes,
        }

    def _record(self, name: str, row: dict[str, Any]) -> dict[str, Any]:
        entry, check = self.entries[name], self.verifications.get(name)
        return {
            "name": name,
            **{
                key: value if key == "method" else json_number(value)
                for key, value in row.items()
                if key != "verified"
            },
            "verified": row["verified"],
            "verification": check and str(check.outcome),
            "prior": entry.posterior and entry.posterior.model.describe_prior(),
            "sampler": entry.posterior and entry.posterior.sampler,
            "loo": entry.method,
        }
