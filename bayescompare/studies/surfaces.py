"""Each model's predictions over a grid of two columns, with their posterior uncertainty."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bayescompare.data.columns import column_position
from bayescompare.data.dataset import Cells, Dataset
from bayescompare.estimators.base import Estimator
from bayescompare.estimators.linear import LinearRegression
from bayescompare.estimators.standard import standard_models
from bayescompare.posterior.sampling import sample_problem
from bayescompare.studies.losses import Loss, is_imbalanced, loss_named
from bayescompare.studies.refitting.fits import classifies, fit, refuse_exposure, without_columns
from bayescompare.studies.refitting.resampling import cross_predict, make_folds, standard_error
from bayescompare.studies.refitting.rows import Rows, columns_of, sample_note, wants_classes
from bayescompare.studies.selection import order_columns
from bayescompare.support.arguments import require_count
from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.errors import ConvergenceError, InputError
from bayescompare.support.progress import track
from bayescompare.support.quiet import collected_notes
from bayescompare.support.results import Result
from bayescompare.support.words import in_words, number, with_error

MIN_AGREEMENT = 0.95  # the share of posterior draws that must agree on a class
_SHOWN_DRAWS = 200


@dataclass(frozen=True)
class Surface:
    """One model's predictions on the grid. The second column runs along the arrays' first axis."""

    prediction: Array  # the fitted mean of y; or, with one more axis, the classes' probabilities
    sd: Array | None  # posterior sd of that mean, or of the likeliest class's probability
    agreement: Array | None  # the share of posterior draws that pick the likeliest class
    error: float  # cross-validated
    error_se: float


@dataclass(frozen=True, eq=False, repr=False)
class Surfaces(Result):
    """Each model's predictions over a grid of two columns. `decision_surfaces` returns it.

    Attributes
    ----------
    data : Dataset
        The training rows, with only the two columns.
    grid : list of ndarray
        The grid's values along each column: numbers, or positions among the column's levels.
    surfaces : dict of str to Surface
        For each model: its `prediction` on the grid, the posterior `sd` and `agreement` there (None where
        they do not apply), and its cross-validated `error` and `error_se`.
    loss : Loss
        The loss that was measured, with its `name` and `label`.
    losses : dict of str to ndarray
        Each model's loss on each held-out row.
    baseline_error : float
        The error with no columns, on the same folds.
    sample_note : str
        A sentence that says so if only a sample of the rows was used; otherwise empty.

    Examples
    --------
    >>> import bayescompare as bc
    >>> X, y = bc.example_table(features=["mean radius", "mean texture"])
    >>> result = bc.decision_surfaces(X, y, models={"nb": bc.NaiveBayes()}, resolution=10, draws=0)
    >>> result.surfaces["nb"].prediction.shape  # the grid, and then the classes
    (10, 10, 2)
    """

    data: Dataset
    grid: list[Array]
    surfaces: dict[str, Surface]
    loss: Loss
    losses: dict[str, Array]
    baseline_error: float
    sample_note: str

    @property
    def columns(self) -> list[str]:
        """The names of the two columns."""
        return self.data.schema.names

    @property
    def points(self) -> Array:
        """The training rows in the grid's coordinates, of shape (rows, 2); NaN where a value is missing."""
        return np.column_stack(
            [_as_numbers(column) for column in columns_of(self.data.schema, self.data.cells)]
        )

    @property
    def title(self) -> str:
        kind = "Fitted" if self.data.classes is None else "Decision"
        return f"{kind} surfaces on {self.columns[0]} and {self.columns[1]}"

    @property
    def table(self) -> pd.DataFrame:
        rows = {}
        for name, surface in self.surfaces.items():
            rows[name] = {self.loss.label: surface.error, "se": surface.error_se}
            if surface.agreement is not None:
                rows[name]["share of plane in doubt"] = float(np.mean(surface.agreement < MIN_AGREEMENT))
            elif surface.sd is not None:
                rows[name]["mean posterior sd"] = float(surface.sd.mean())
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    @property
    def findings(self) -> list[str]:
        best = min(self.surfaces, key=lambda name: self.surfaces[name].error)
        error = with_error(self.surfaces[best].error, self.surfaces[best].error_se)
        differences = {
            name: losses - self.losses[best] for name, losses in self.losses.items() if name != best
        }
        tied = [
            name
            for name, difference in differences.items()
            if difference.mean() <= 2 * standard_error(difference)
        ]
        sentences = [
            f"On {self.columns[0]} and {self.columns[1]} alone, {best} has the lowest cross-validated "
            f"{self.loss.label}, {error}"
            + (f", though not clearly below that of {in_words(tied)}." if tied else "."),
            f"With no columns it is {number(self.baseline_error)}.",
            *[self.sample_note] * bool(self.sample_note),
        ]
        if any(surface.agreement is not None for surface in self.surfaces.values()):
            sentences.append(
                f"In the grey band, under {MIN_AGREEMENT:.0%} of posterior draws agree on the class."
            )
        elif any(surface.sd is not None for surface in self.surfaces.values()):
            sentences.append("Dashed lines give the posterior sd of the fitted mean.")
        return sentences


def decision_surfaces(
    X: Any,
    y: Any = None,
    *,
    columns: Sequence[str | int] | None = None,
    models: Mapping[str, Any] | None = None,
    task: str | None = None,
    resolution: int = 60,
    draws: int = 1000,
    max_rows: int | None = 2000,
    seed: int = 0,
) -> Surfaces:
    """Refit each model on two columns, and predict over a grid of their values.

    Parameters
    ----------
    X : array-like or data frame
        The columns.
    y : array-like
        The target.
    columns : sequence of two str or int, optional
        The names or positions of the two columns. By default, the most informative one and the one that adds
        most to it; numeric columns are preferred.
    models : mapping of str to estimator, optional
        Bayescompare or scikit-learn models. By default logistic regression, naive Bayes and a decision tree;
        for a numeric target, ridge regression, a quadratic and a tree.
    task : {"classification", "regression"}, optional
        Used only without `models`. By default the target decides.
    resolution : int, default 60
        The number of grid points along a numeric column.
    draws : int, default 1000
        The number of posterior draws for each bayescompare model. With 0, no uncertainty is shown.
    max_rows : int or None, default 2000
        Use a stratified sample of at most this many rows.
    seed : int, default 0
        Fixes the result.

    Returns
    -------
    Surfaces
        Each model's predictions on the grid, and its cross-validated error. `plot()` draws them.

    Examples
    --------
    >>> import bayescompare as bc
    >>> X, y = bc.example_table()
    >>> result = bc.decision_surfaces(X, y, columns=["mean radius", "mean texture"], draws=0)
    >>> list(result.table.index)
    ['logistic-l2', 'gnb1', 'gnb2', 'tree']
    """
    rng = np.random.default_rng(seed)
    classify = classifies(models.values()) if models else wants_classes(task)
    refuse_exposure((models or {}).values(), "decision_surfaces")
    whole = Rows.of(X, y, classify=classify)
    rows = whole.at_most(max_rows, rng)
    shown = rows.with_columns(_two_columns(rows.dataset(), columns, rng)).dataset()
    data = replace(shown, schema=replace(shown.schema, dates=[]))  # to the models, a date is a number of days
    rows, classify = Rows.of(data), rows.classes is not None
    # The error rate is uninformative with imbalanced classes, and log loss is unbounded for a tree's
    # probabilities of 0.
    loss = loss_named("brier" if classify and is_imbalanced(rows.y) else None, classify)
    grid, plane = _plane(data, require_count("resolution", resolution, 2))
    folds, shape = make_folds(rows, min(5, len(rows)), rng), (len(grid[1]), len(grid[0]))
    y = rows.y[np.concatenate([test for _, test in folds])]
    surfaces, every_loss = {}, {}
    for name, model in track((models or _default_models(data)).items(), "Surfaces"):
        labels_only = not hasattr(model, "predict_proba")
        with collected_notes():
            predicted = fit(model, rows, rng, labels_only)(plane)
            uncertainty = _uncertainty(model, data, plane.dataset().cells, draws, seed)
        held_out = np.concatenate(cross_predict(model, rows, folds, rng, 1, labels_only or loss.labels_only))
        every_loss[name] = losses = loss.pointwise(y, held_out)
        prediction = np.exp(predicted).reshape(*shape, -1) if loss.classify else predicted.reshape(shape)
        sd, agreement = (None if part is None else part.reshape(shape) for part in uncertainty)
        surfaces[name] = Surface(
            prediction, sd, agreement, float(losses.mean()), float(standard_error(losses))
        )
    baseline = np.concatenate([without_columns(rows.take(train), len(test)) for train, test in folds])
    return Surfaces(shown, grid, surfaces, loss, every_loss, loss.mean(y, baseline), sample_note(rows, whole))


def _default_models(data: Dataset) -> dict[str, Any]:
    tree = DecisionTreeRegressor if data.classes is None else DecisionTreeClassifier
    depth = max(4, data.class_count.bit_length() + 1)
    trees = {
        "tree": make_pipeline(
            FunctionTransformer(_levels_as_codes), tree(max_depth=depth, min_samples_leaf=3)
        )
    }
    if data.classes is None:
        curved = {"quadratic": LinearRegression(degree=2)} if data.schema.numeric else {}
        return {"ridge": LinearRegression()} | curved | trees
    return {name: model for name, model in standard_models(data).items() if name != "logistic-l1"} | trees


def _levels_as_codes(frame: pd.DataFrame) -> Array:
    return np.column_stack(
        [column.cat.codes if column.dtype == "category" else column for _, column in frame.items()]
    )


def _as_numbers(column: Array) -> Array:
    return column if column.dtype.kind == "f" else np.where(column < 0, np.nan, column)


def _two_columns(data: Dataset, wanted: Sequence[str | int] | None, rng: np.random.Generator) -> list[int]:
    names, columns = data.schema.names, map(_as_numbers, columns_of(data.schema, data.cells))
    distinct = np.array([len(np.unique(column[~np.isnan(column)])) for column in columns])
    if wanted is not None:
        listed = [wanted] if isinstance(wanted, str) else wanted
        positions = [column_position(column, names, "columns") for column in listed]
        if len(positions) != 2 or positions[0] == positions[1] or distinct[positions].min() < 2:
            raise InputError(f"columns={wanted!r} is not valid; give two different columns that both vary.")
        return positions
    # Prefer numeric columns, which make a more informative picture than a few levels do.
    is_number = np.array([name not in data.schema.levels for name in names], dtype=bool)
    for eligible in (
        is_number & (distinct > 5),
        (distinct > 1) & (is_number | (distinct <= 20)),
        distinct > 1,
    ):
        if len(candidates := np.flatnonzero(eligible)) >= 2:
            narrow = Rows.of(data).with_columns(candidates).dataset()
            return candidates[order_columns(narrow, 2, "mi", "iterative", rng)[0]].tolist()
    raise InputError("A surface needs two columns that vary, and the table has fewer.")


def _plane(data: Dataset, resolution: int) -> tuple[list[Array], Rows]:
    """The values along each axis, and a row for each pair of them."""
    schema = data.schema
    grid: list[Array] = []
    for name, column in zip(schema.names, columns_of(schema, data.cells), strict=True):
        if name in schema.levels:
            grid.append(np.arange(len(schema.levels[name])))
            continue
        low, high = np.nanquantile(column, [0.005, 0.995])  # so that outliers do not stretch the axes
        low, high = (low, high) if low < high else (np.nanmin(column), np.nanmax(column))
        grid.append(np.linspace(low - 0.06 * (high - low), high + 0.06 * (high - low), resolution))
    pairs = np.column_stack([axis.ravel() for axis in np.meshgrid(*grid)])
    is_level = np.array([name in schema.levels for name in schema.names])
    cells = Cells(pairs[:, ~is_level].astype(float), pairs[:, is_level].astype(np.int32))
    return grid, Rows.of(replace(data, cells=cells, y=np.zeros(len(cells), data.y.dtype), weights=None))


def _uncertainty(
    model: Any, data: Dataset, cells: Cells, draws: int, seed: int
) -> tuple[Array | None, Array | None]:
    """The posterior sd, and the share of draws that agree on the class, at each grid point."""
    if not (draws and isinstance(model, Estimator)):
        return None, None
    try:
        posterior = sample_problem(model.problem_on(data), draws=draws, seed=seed)
    # Without a posterior, the surface is shown with no uncertainty band.
    except (InputError, ConvergenceError):
        return None, None
    states, sd, agreement = posterior.thinned(_SHOWN_DRAWS), np.empty(len(cells)), np.empty(len(cells))
    for block in row_blocks(len(cells), _SHOWN_DRAWS * max(1, data.class_count)):
        expected = posterior.problem.expected(states, cells.take(block))
        if data.classes is not None:
            likeliest = expected.mean(axis=1).argmax(axis=1)
            own = expected[np.arange(len(expected)), :, likeliest]
            agreement[block], expected = (own >= expected.max(axis=2)).mean(axis=1), own
        sd[block] = expected.std(axis=1)
    return sd, None if data.classes is None else agreement
