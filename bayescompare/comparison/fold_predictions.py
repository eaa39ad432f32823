"""Scoring any scikit-learn model by refitting it whole in each fold."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.utils import _safe_indexing  # public, despite its name

from bayescompare.comparison.held_out_residuals import has_gross_outlier, student_t_scores
from bayescompare.comparison.model_inputs import class_labels, target_labels
from bayescompare.comparison.scikit_learn import OnFolds
from bayescompare.data.dataset import Dataset
from bayescompare.interop.composition import Steps, fit_last_step_weighted, parts, seeded_copy
from bayescompare.interop.errors import as_bad_input
from bayescompare.studies.refitting.resampling import run_seeded, stratified_folds
from bayescompare.support.arrays import Array, Folds
from bayescompare.support.errors import InputError
from bayescompare.support.words import counted

_INNER_FOLDS = 5
_LEAST_RESIDUALS = 10


@dataclass(frozen=True, eq=False)
class FoldPredictions:
    """Each row of the data, predicted by a fit on its fold's training rows; NaN if it is in no test fold."""

    log_density: Array  # log p(y | x), in the target's units
    log_mass: Array  # log P(y − ½ < Y < y + ½); for a classifier, `log_density`
    prediction: Array  # the mean, or rows × classes probabilities in the order of `data.classes`
    notes: list[str]


def predict_on_folds(candidate: OnFolds, data: Dataset, folds: Folds, seed: int) -> FoldPredictions:
    """Refit a copy of the whole estimator on each fold's training rows, and score its test rows.

    The notes are those of the scoring alone, without the candidate's. Raises `InputError`, with
    scikit-learn's reason, if a fit or a prediction fails.
    """
    refitter = _Refitter(candidate, data)
    score = _score_regressor if data.classes is None else _score_classifier
    return score(refitter, folds, np.random.default_rng(seed))


@dataclass(frozen=True, eq=False)
class _Refitter:
    """Fits copies of one estimator on some rows, and calls their methods on others."""

    candidate: OnFolds
    data: Dataset

    def copy(self, rng: np.random.Generator) -> Any:
        model = seeded_copy(self.candidate.estimator, rng, target_labels(self.data))
        # A rare level can be in a fold's test rows only. This changes nothing but the error that it raises.
        for part in parts(model, frozen_too=False):
            if isinstance(part, OneHotEncoder) and part.handle_unknown == "error":
                part.set_params(handle_unknown="ignore")
            elif isinstance(part, OrdinalEncoder) and part.handle_unknown == "error":
                part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)
        return model

    def fit(self, model: Any, rows: Array) -> Any:
        weights = None if self.data.weights is None else self.data.weights[rows]
        X, y = _safe_indexing(self.candidate.X, rows), target_labels(self.data)[rows]
        try:
            return fit_last_step_weighted(model, X, y, weights)
        except InputError as error:
            raise InputError(
                f"It could not be fitted on {counted(len(rows), 'training row')}. {error}"
            ) from None

    def call(self, model: Any, method: str, rows: Array) -> Array:
        X = _safe_indexing(self.candidate.X, rows)
        with as_bad_input(model, "could not predict the held-out rows"):
            return np.asarray(getattr(model, method)(X))


def _score_regressor(refitter: _Refitter, folds: Folds, rng: np.random.Generator) -> FoldPredictions:
    y = refitter.data.y

    def held_out_means(splits: Folds, label: str) -> Array:
        def predict(fold: tuple[Array, Array], rng: np.random.Generator) -> Array:
            values = refitter.call(refitter.fit(refitter.copy(rng), fold[0]), "predict", fold[1])
            if (
                values.size != len(fold[1])
                or values.dtype.kind not in "iufb"
                or not np.isfinite(values).all()
            ):
                raise InputError("Its predict method must give one finite number for each row, and does not.")
            return values.ravel()

        means = np.full(len(y), np.nan)
        predicted = run_seeded(predict, splits, seed=rng, n_jobs=None, label=label)
        for (_, test), values in zip(splits, predicted, strict=True):
            means[test] = values
        return means

    means = held_out_means(folds, "Folds")
    log_density, log_mass = np.full((2, len(y)), np.nan)
    for train, test in folds:
        errors, residuals = (y - means)[test], (y - means)[train]
        residuals = residuals[~np.isnan(residuals)]
        if len(residuals) < min(_LEAST_RESIDUALS, len(train)) or has_gross_outlier(errors, residuals):
            residuals = (y - held_out_means(_inner_folds(train, folds), "Inner folds"))[train]
        # A model that predicts y exactly still has a finite score.
        least_scale = np.finfo(float).eps * (np.abs(y[train]).max() or 1.0)
        log_density[test], log_mass[test] = student_t_scores(errors, residuals, least_scale)
    return FoldPredictions(log_density, log_mass, means, [])


def _inner_folds(train: Array, folds: Folds) -> Folds:
    """Folds within `train`: the outer ones if they cover it, as they keep related rows together."""
    tests = [shared for _, test in folds if len(shared := np.intersect1d(test, train))]
    if len(tests) < 2 or sum(map(len, tests)) < len(train):
        tests = np.array_split(train, min(_INNER_FOLDS, len(train)))
    return [(np.setdiff1d(train, test), test) for test in tests]


def _score_classifier(refitter: _Refitter, folds: Folds, rng: np.random.Generator) -> FoldPredictions:
    data, model = refitter.data, refitter.copy(rng)
    # Some estimators, such as a StackingClassifier, have `predict_proba` only once they are fitted.
    has_probabilities = hasattr(model, "predict_proba") or hasattr(
        refitter.fit(refitter.copy(rng), folds[0][0]), "predict_proba"
    )
    log_probability, floored = np.full((len(data), len(class_labels(data))), np.nan), 0

    def predict(fold: tuple[Array, Array], rng: np.random.Generator) -> Array:
        return _log_probabilities(refitter, *fold, rng, has_probabilities)

    predicted = run_seeded(predict, folds, seed=rng, n_jobs=None, label="Folds")
    for (train, test), values in zip(folds, predicted, strict=True):
        floored += int(np.isneginf(values[np.arange(len(test)), data.y[test]]).sum())
        log_probability[test] = _with_floor(values, len(train))
    notes = [] if has_probabilities else [_calibration_note(model)]
    if floored:
        notes.append(
            f"It gives {counted(floored, 'held-out row')} a probability of 0 for the true class. Every 0 is "
            "raised to 1 / (training rows + classes), Laplace's estimate for an event that has not been "
            "seen, and the other classes' probabilities are scaled down to match."
        )
    log_density = log_probability[np.arange(len(data)), data.y]
    return FoldPredictions(log_density, log_density, np.exp(log_probability), notes)


def _calibration_note(model: Any) -> str:
    how = "its predicted class is turned into probabilities by its cross-validated confusion matrix"
    if hasattr(model, "decision_function"):
        how = "its scores are calibrated by Platt's sigmoid and cross-validation"
    return f"{type(Steps.of(model).last).__name__} gives no probabilities, so {how}, inside each fold."


def _with_floor(log_probability: Array, training_rows: int) -> Array:
    """Every zero is raised, not only the true class's, so that each row's probabilities still sum to 1."""
    is_zero, floor = np.isneginf(log_probability), 1 / (training_rows + log_probability.shape[1])
    rest = np.log1p(-floor * is_zero.sum(axis=1, keepdims=True))
    return np.where(is_zero, np.log(floor), log_probability + rest)


def _log_probabilities(
    refitter: _Refitter, train: Array, test: Array, rng: np.random.Generator, has_probabilities: bool
) -> Array:
    """Test rows × all classes; −inf where the model gives a class no probability."""
    model, labels = refitter.copy(rng), class_labels(refitter.data)
    if not has_probabilities:
        if not hasattr(model, "decision_function"):
            return _by_confusion_matrix(refitter, train, test, rng)
        train, inner = _calibration_folds(refitter.data.y, train, rng)
        model = CalibratedClassifierCV(model, method="sigmoid", cv=inner, ensemble=False)
    refitter.fit(model, train)
    known = getattr(model, "classes_", np.unique(labels[refitter.data.y[train]]))
    log_probability = np.full((len(test), len(labels)), -np.inf)
    log_probability[:, _positions(known, labels)] = _with_most_digits(refitter, model, test, len(known))
    return log_probability


def _with_most_digits(refitter: _Refitter, model: Any, test: Array, classes: int) -> Array:
    """The log of `predict_proba`; or, where that rounds to 0, the same from a method that does not round."""
    given = refitter.call(model, "predict_proba", test).astype(float)
    is_valid = given.shape == (len(test), classes) and (given > -1e-9).all()
    if not (is_valid and np.allclose(given.sum(axis=1), 1, rtol=0, atol=1e-4)):
        raise InputError(
            "Its predict_proba must give each row class probabilities that sum to 1, and does not."
        )
    with np.errstate(all="ignore"):
        for method in ("predict_log_proba", "decision_function") * bool(given.min() < 1e-10):
            with suppress(InputError):
                scores = refitter.call(model, method, test) if hasattr(model, method) else np.empty((0, 0))
                scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
                if scores.shape == given.shape and np.isfinite(scores).all():
                    precise = log_softmax(scores.astype(float), axis=1)
                    if np.allclose(np.exp(precise), given, rtol=0, atol=1e-6):
                        return precise
        return np.log(np.maximum(given, 0) / given.sum(axis=1, keepdims=True))


def _calibration_folds(y: Array, train: Array, rng: np.random.Generator) -> tuple[Array, Folds]:
    """The training rows but those alone in their class, and stratified folds of positions among them."""
    train = train[np.bincount(y[train])[y[train]] > 1]
    fold = stratified_folds(y[train], _INNER_FOLDS, rng)
    return train, [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def _by_confusion_matrix(refitter: _Refitter, train: Array, test: Array, rng: np.random.Generator) -> Array:
    """log P(class | predicted class), from held-out predictions, smoothed towards the classes' shares."""
    y, labels = refitter.data.y, class_labels(refitter.data)

    def predicted(fitted_on: Array, rows: Array) -> list[int]:
        return _positions(refitter.call(refitter.fit(refitter.copy(rng), fitted_on), "predict", rows), labels)

    counts = np.tile(np.bincount(y[train], minlength=len(labels)) / len(train), (len(labels), 1))
    rows, inner = _calibration_folds(y, train, rng)
    for inner_train, inner_test in inner:
        cells: Any = predicted(rows[inner_train], rows[inner_test]), y[rows[inner_test]]
        np.add.at(counts, cells, 1)
    with np.errstate(divide="ignore"):
        return np.log(counts / counts.sum(axis=1, keepdims=True))[predicted(train, test)]


def _positions(found: Any, labels: Array) -> list[int]:
    position = {label: at for at, label in enumerate(labels.tolist())}
    try:
        return [position[label] for label in np.ravel(found).tolist()]
    except KeyError as error:
        raise InputError(f"It predicts the class {error}, which is not among the labels of y.") from None
