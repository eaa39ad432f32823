"""The table of a comparison, in each form that some candidate needs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescompare.data.columns import column_position
from bayescompare.data.dataset import Dataset
from bayescompare.data.tables import Table, prepare_table
from bayescompare.data.targets import collected
from bayescompare.estimators.base import Estimator
from bayescompare.estimators.problem import Problem
from bayescompare.support.arrays import Array


@dataclass(frozen=True, eq=False)
class ComparisonTable:
    X: Any  # as the user gave them
    y: Any
    prepared: Table
    data: Dataset
    positive: Any

    @cached_property
    def kept_rows(self) -> Array:
        """A mask of the user's rows that have a target."""
        y = collected(self.y)
        if len(y) == len(self.data):
            return np.ones(len(y), dtype=bool)
        target = y.reset_index(drop=True) if hasattr(y, "iloc") else y
        kept = prepare_table(np.zeros((len(y), 1)), target, task=self.prepared.task).y.index
        return np.isin(np.arange(len(y)), kept)

    @cached_property
    def raw(self) -> Any:
        """The user's own table, with every column, on the rows that have a target."""
        X = collected(self.X)
        if not hasattr(X, "shape"):
            # As objects, the numbers in a list that also holds labels stay numbers.
            values = np.asarray(X)
            X = values if values.dtype.kind in "biuf" else np.array(X, dtype=object)
        if self.kept_rows.all():
            return X
        return getattr(X, "iloc", X)[np.flatnonzero(self.kept_rows)]

    def problem(self, model: Any) -> Problem:
        """One of our estimators on this table."""
        X, exposure = self.prepared.X, getattr(model, "exposure", None)
        if np.isscalar(exposure) and hasattr(X, "columns"):
            model, X = self._with_exposure(model)
        if model.categorical is None and X is self.prepared.X:
            return model.problem_on(self.data)
        return model.problem(X, self.prepared.y, positive=self.positive)

    def _with_exposure(self, model: Any) -> tuple[Estimator, Any]:
        """An exposure is used even if it was set aside, as it is when constant."""
        names = [column.name for column in self.prepared.columns]
        at = column_position(model.exposure, names, "exposure")
        model, X = model._unfitted().set_params(exposure=names[at]), self.prepared.X
        if names[at] in self.data.schema.names:
            return model, X
        raw = self.raw.to_pandas() if hasattr(self.raw, "to_pandas") else pd.DataFrame(self.raw)
        if raw.shape[1] != len(names):
            return model, X
        return model, X.assign(**{names[at]: raw.iloc[:, at].infer_objects().to_numpy()})
