"""What `compare` returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayescompare.comparison.candidates import under_a_weak_prior
from bayescompare.comparison.measures import Measures, lead
from bayescompare.comparison.verdict import accuracy_caveat, verdict
from bayescompare.support.results import Result, json_number
from bayescompare.support.words import number

if TYPE_CHECKING:
    from bayescompare.comparison.candidates import Entry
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
    """Models ranked by leave-one-out `log p(y | x)`, with everything that the ranking rests on."""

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
        """One row a model, best first, unrounded. `elpd_diff` is against the best, so never above 0."""
        rows = {}
        for name, entry in self.entries.items():
            gap = lead(entry, self.entries[self.best])
            rows[name] = {
                "elpd": float(entry.score.elpd),
                "se": float(entry.score.se),
                "elpd_diff": gap.size,
                "dse": gap.se,
                "mcse": float(entry.score.mcse),
                **self.measures[name].values,
                "verified": self.verifications[name].passed,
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
            if entry.score.warning
        ]
        return [*self.prepared.warnings, *failures, *doubts]

    @property
    def remarks(self) -> list[str]:
        absent = [f"{name} was left out. {reason}" for name, reason in self.left_out.items()]
        return [*absent, *accuracy_caveat(self.data), *self.notes]

    @cached_property
    def explained(self) -> str | None:
        """The model whose effects the report opens with: the best one with weights, or else the best."""
        rivals = [name for name in self.entries if name != self.baseline]
        return min(rivals, key=lambda name: not self.entries[name].problem.has_weights, default=None)

    @cached_property
    def weak_prior(self) -> Posterior | None:
        """`explained` under a weak prior, if its own intervals mostly repeat the prior that was chosen."""
        if self.explained is None:
            return None
        return under_a_weak_prior(self.posteriors[self.explained], self.arguments["seed"])

    def beats_baseline(self, name: str) -> bool:
        return lead(self.entries[name], self.entries[self.baseline]).clear

    @property
    def best(self) -> str:
        return next(iter(self.entries))

    @property
    def tied(self) -> list[str]:
        """The best model and those that cannot be told apart from it."""
        best = self.entries[self.best]
        return [name for name, entry in self.entries.items() if not lead(best, entry).clear]

    @property
    def passed(self) -> bool:
        """False if some solver and its PyMC model differ, or one of them did not converge."""
        return not any(check.failed for check in self.verifications.values())

    @property
    def posteriors(self) -> dict[str, Posterior]:
        return {name: entry.posterior for name, entry in self.entries.items()}

    def to_dict(self) -> dict[str, Any]:
        """The comparison as strict JSON values: what has no finite value is None."""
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
        entry = self.entries[name]
        return {
            "name": name,
            **{key: json_number(value) for key, value in row.items()},
            "verified": row["verified"],
            "verification": str(self.verifications[name].outcome),
            "prior": entry.problem.describe_prior(),
            "sampler": entry.posterior.sampler,
            "loo": entry.score.method,
        }
