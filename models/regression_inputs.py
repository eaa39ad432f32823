"""From the user's table and settings to a regression's PyMC model, and back to the user's units."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from inspect import signature
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polypow

from bayescompare.models.rows import mean_and_sd, position_of, row_counts
from bayescompare.priors import Elastic, Prior
from bayescompare.support.arrays import Array, Parameters

if TYPE_CHECKING:
    from bayescompare.data.dataset import Cells, Dataset

_MISSING = -1  # the code of a missing level; that of an unseen one is lower


class Term(NamedTuple):
    column: str
    suffix: str
    power: int = 0  # of a number; 0 for an indicator
    is_scaled: bool = True


class RegressionInputs:
    """The model sees `(terms − center) · unit`. `settings` is the estimator, read only for its arguments.

    `model` is the function that builds the PyMC model, and `mean` its inverse link.
    """

    def __init__(
        self, data: Dataset, settings: Any, model: Callable[..., Any], mean: Callable[[Array], Array]
    ) -> None:
        self.data, self.settings, self.degree = data, settings, settings.degree
        self._model, self._inverse_link = model, mean
        self.counts = row_counts(data, settings.class_weight)
        self._exposure = settings.exposure
        if isinstance(self._exposure, int | np.integer):
            self._exposure = data.schema.names[self._exposure]
        self._columns = [name for name in data.schema.names if name != self._exposure]
        self.reference = None
        if data.classes is not None and len(data.classes) > 2 and settings.reference is not None:
            self.reference = position_of(settings.reference, data.classes)
        names, is_centred = self._columns, bool(settings.fit_intercept)

        penalty = np.ravel(settings.prior.l1 + settings.prior.l2 if isinstance(settings.prior, Prior) else 1)
        is_flat = np.broadcast_to(penalty == 0 if len(penalty) in (1, len(names)) else False, len(names))
        self._drops_first = {name for name, flat in zip(names, is_flat, strict=True) if flat}
        if not is_centred:  # one full set of indicators replaces the intercept
            many = [name for name, levels in data.schema.levels.items() if len(levels) > 2]
            self._drops_first -= set([name for name in many if name in self._drops_first][:1])

        self.column_mean, self.column_sd = mean_and_sd(data.cells.numbers, data.weights)
        self._has_missing = np.isnan(data.cells.numbers).any(0)
        self._origin, self._width = np.zeros_like(self.column_sd), np.ones_like(self.column_sd)
        if self.degree > 1 and (settings.standardize or is_flat.all()):
            self._origin = self.column_mean * is_centred
            self._width = np.where(self.column_sd > 0, self.column_sd, 1)

        self.terms, values = self._terms(data.cells)
        self.mean, self.sd = mean_and_sd(values, data.weights)
        if self.degree > 1 and self._origin.any():  # the square of ±1 is constant, but for rounding
            self.sd[self.sd < 1e-9 * np.abs(self.mean)] = 0
        self.center = self.mean * is_centred
        self._is_used = (self.sd > 0) | (self.mean != self.center)
        self.unit = np.ones(len(self.terms))
        if settings.standardize:
            is_scaled = np.array([term.is_scaled for term in self.terms], dtype=bool) & (self.sd > 0)
            self.unit = self._is_used / np.where(is_scaled, self.sd, 1)

    @property
    def labels(self) -> dict[str, list[str]]:
        return {"feature": [term.column + term.suffix for term in self.terms]}

    def _terms(self, cells: Cells) -> tuple[list[Term], Array]:
        schema = self.data.schema
        columns = {name: self._powers(name, at, cells) for at, name in enumerate(schema.numeric)}
        columns |= {name: self._indicators(name, at, cells) for at, name in enumerate(schema.levels)}
        pairs = [pair for name in self._columns for pair in columns[name]]
        values = np.array([values for _, values in pairs], dtype=float).reshape(len(pairs), len(cells))
        return [term for term, _ in pairs], values.T

    def _powers(self, name: str, at: int, cells: Cells) -> Iterator[tuple[Term, Array]]:
        x = (cells.numbers[:, at] - self._origin[at]) / self._width[at]
        is_missing = np.isnan(x)
        x[is_missing] = (self.column_mean[at] - self._origin[at]) / self._width[at]
        for power in range(1, self.degree + 1):
            yield Term(name, f"^{power}" * (power > 1), power), x**power if power > 1 else x
        if self._has_missing[at]:
            yield Term(name, " (missing)"), is_missing

    def _indicators(self, name: str, at: int, cells: Cells) -> Iterator[tuple[Term, Array]]:
        trained, codes = np.maximum(self.data.cells.codes[:, at], _MISSING), cells.codes[:, at]
        levels = dict(enumerate(self.data.schema.levels[name]))
        if (trained == _MISSING).any():
            levels[_MISSING] = "(missing)"
        is_known = np.isin(codes, list(levels))
        first = int(len(levels) == 2 or (len(levels) > 2 and name in self._drops_first))
        for code, level in list(levels.items())[first:]:
            share = np.average(trained == code, weights=self.data.weights)
            yield (
                Term(name, f"={level}", is_scaled=len(levels) <= 2),
                np.where(is_known, codes == code, share),
            )

    def matrix(self, cells: Cells) -> Array:
        """Rows × terms, on the prior's scale."""
        values = self._terms(cells)[1]
        values -= self.center
        values *= self.unit * self._is_used
        return values

    def arguments(self, prior: Prior, rows: Dataset | None = None) -> dict[str, Any]:
        """For the model's function. Other `rows` are observed as they are, without class weights."""
        data, settings = rows or self.data, self.settings
        if np.ndim(prior.l1 + prior.l2):
            prior = Elastic(self._by_term(prior.l1), self._by_term(prior.l2))
        arguments = {
            "X": self.matrix(data.cells),
            "y": data.y,
            "prior": prior,
            "fit_intercept": bool(settings.fit_intercept) and settings.fit_intercept != "centred",
            "counts": self.counts if rows is None else rows.weights,
            "exposure": self._exposures(data.cells),
            "classes": data.class_count,
            "reference": self.reference,
        }
        # Any other argument of the model's function is a setting of the estimator, such as `sigma`.
        wanted = signature(self._model).parameters
        return {name: arguments[name] if name in arguments else getattr(settings, name) for name in wanted}

    def _exposures(self, cells: Cells) -> Any:
        return (
            1.0
            if self._exposure is None
            else cells.numbers[:, self.data.schema.numeric.index(self._exposure)]
        )

    def _by_term(self, strength: Any) -> Array:
        if np.shape(strength) != (len(self._columns),):
            return np.broadcast_to(strength, len(self.terms))
        by_column = dict(zip(self._columns, strength, strict=True))
        return np.array([by_column[term.column] for term in self.terms])

    def user_map(self) -> tuple[Array, Array, Array | None]:
        """From weights to `coef` (a factor each, or a matrix), to `intercept`, and from scores to classes."""
        per_weight: Array = self.unit
        shift = -self.unit * self.center
        if self.degree > 1:
            per_weight, lines = np.diag(self.unit), np.array([-self._origin, np.ones_like(self._width)])
            line = dict(zip(self.data.schema.numeric, (lines / self._width).T, strict=True))
            for at, term in enumerate(self.terms):
                if term.power:  # ((x − origin) / width)^power, multiplied out
                    expansion = self.unit[at] * polypow(line[term.column], term.power, None)
                    per_weight[at, at - term.power + 1 : at + 1] = expansion[1:]
                    shift[at] += expansion[0]
        if self.reference is None:
            return per_weight, shift, None
        return per_weight, shift, np.delete(np.eye(self.data.class_count), self.reference, axis=1)

    def parts(self, state: Parameters) -> tuple[Array, Array]:
        """The weights and the offset, with zeros for what the model lacks."""
        weight = state["weight"] if self.terms else np.zeros((*np.shape(state["offset"]), 0))
        return weight, state.get("offset", np.zeros(weight.shape[:-1]))

    def reported(self, state: Parameters, is_bound: bool = False) -> Parameters:
        """In the user's units. If the state `is_bound` on errors, they are not allowed to cancel."""
        (weight, offset), (per_weight, shift, by_class) = self.parts(state), self.user_map()
        if is_bound:
            per_weight, shift = np.abs(per_weight), np.abs(shift)
        coef = weight * per_weight if per_weight.ndim == 1 else weight @ per_weight
        values = {"intercept": offset + weight @ shift, "coef": coef}
        if by_class is not None:
            values = {name: by_class @ value for name, value in values.items()}
        return state | values

    def state_of(self, reported: Parameters) -> Parameters:
        """The inverse of `reported`, where there are no powers."""
        intercept = reported.get("intercept", np.zeros(()))
        coef = reported.get("coef", np.zeros((*intercept.shape, 0)))
        weight, offset = coef / np.where(self.unit == 0, np.inf, self.unit), intercept + coef @ self.center
        if self.reference is not None:
            weight, offset = np.delete(weight, self.reference, 0), np.delete(offset, self.reference)
        return reported | {"weight": weight, "offset": offset}

    def expected(self, state: Parameters) -> Array:
        """On the training rows: the mean of y, or rows × classes probabilities."""
        weight, offset = self.parts(state)
        scores = offset + self.matrix(self.data.cells) @ weight.T
        if self.reference is not None:
            scores = np.insert(scores, self.reference, 0, axis=1)
        return self._inverse_link(scores + np.log(self._exposures(self.data.cells)))
