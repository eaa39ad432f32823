"""The distribution of a model's observed variable at each draw, in the model's own units.

Arrays are rows × draws. `rows` are positions among the variable's terms.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.moments.means import mean
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.truncated import TruncatedRV
from pymc.exceptions import UndefinedMomentException
from pytensor.graph import ancestors
from scipy.special import softmax

from bayescompare.data.targets import draw_classes
from bayescompare.posterior.nuts.graphs import OverDraws, Simulator, Variable
from bayescompare.posterior.nuts.quadrature import over_line
from bayescompare.posterior.user_models.source import Source
from bayescompare.posterior.user_models.variables import Variables
from bayescompare.support.arrays import Array, Parameters, row_blocks
from bayescompare.support.shared import pytensor_lock

_MOST_COUNTS = 300  # values over which a discrete distribution with no sampler is tabulated


class ObservedVariable:
    def __init__(self, source: Source, variables: Variables) -> None:
        self.variables, self.distribution = variables, variables.given_parents[source.observed]
        self.is_discrete, self._shape = source.is_discrete, source.values.shape
        self._is_one_hot = source.is_one_hot
        self.observed = source.row_values
        self._simulators: dict[int, Simulator | None] = {}

    def log_density(self, draws: Parameters, rows: Array, values: Array | float | None = None) -> Array:
        """Of each row's observed value, or of these `values` of the rows instead."""
        return self._at(self._logp, draws, rows, values)

    def log_cdf(self, draws: Parameters, rows: Array, values: Array) -> Array | None:
        """None where PyMC has no formula."""
        return None if self._logcdf is None else self._at(self._logcdf, draws, rows, values)

    def probabilities(self, draws: Parameters, rows: Array, codes: Array) -> Array:
        """Rows × draws × codes, given that the value is one of `codes`. An infinite code has none."""
        present = {code: self.log_density(draws, rows, code) for code in codes[np.isfinite(codes)]}
        absent = np.full_like(next(iter(present.values())), -np.inf)
        return softmax(np.stack([present.get(code, absent) for code in codes], axis=-1), axis=-1)

    def mean(self, draws: Parameters, rows: Array) -> Array | None:
        """None where PyMC has no formula."""
        return None if self._mean is None else self._mean(*self.variables.arguments(draws), columns=rows)[0].T

    def normal_parameters(self, draws: Parameters, rows: Array) -> list[Array] | None:
        """The mean and the sd; None unless the distribution is normal."""
        if not isinstance(self.distribution.owner.op, pm.Normal):
            return None
        return [each.T for each in self._normal(*self.variables.arguments(draws), columns=rows)]

    def simulate(self, rng: np.random.Generator, draws: Parameters, rows: Array, copies: int = 1) -> Array:
        """Rows × draws × copies."""
        if copies not in self._simulators and not self._draws_by_rejection:
            with pytensor_lock:
                many = change_dist_size(self.distribution, copies, expand=True)
                many = many.argmax(-1) if self._is_one_hot else many.reshape((copies, -1))
                self._simulators[copies] = Simulator(self.variables.inputs, many.T)
        if simulator := self._simulators.get(copies):
            try:
                return simulator(rng, *self.variables.arguments(draws), columns=rows).swapaxes(0, 1)
            except NotImplementedError:  # a CustomDist that has only a logp
                self._simulators[copies] = None
        return self._from_density(rng, draws, rows, copies)

    def _from_density(self, rng: np.random.Generator, draws: Parameters, rows: Array, copies: int) -> Array:
        arguments = self.variables.arguments(draws)
        result = np.empty((len(rows), len(arguments[0]), copies), self.distribution.dtype)
        for block in row_blocks(result.shape[1], len(self.observed), 2**15):
            part = {name: values[block] for name, values in draws.items()}
            if self.is_discrete:
                lowest, highest = min(0, self.observed.min()), 2 * self.observed.max() + 5
                span = highest - lowest + 1  # which is covered in full, unless it is long
                steps = np.geomspace(1, span, _MOST_COUNTS) if span > _MOST_COUNTS else np.arange(1, span + 1)
                counts = np.unique(steps.round()) + lowest - 1
                table = self.probabilities(part, rows, counts) * np.gradient(counts)
                table /= table.sum(-1, keepdims=True)
                result[:, block] = np.stack([counts[draw_classes(rng, table)] for _ in range(copies)], -1)
            else:
                result[:, block] = self._from_continuous(rng, part, rows, copies)
        return result

    def _from_continuous(
        self, rng: np.random.Generator, draws: Parameters, rows: Array, copies: int
    ) -> Array:
        """Inverts the distribution function, as quadrature gives it."""
        arguments = self.variables.arguments(draws)
        values = np.tile(self.observed.astype(float), (len(arguments[0]), 1))

        def log_density(nodes: Array) -> Array:
            values[:, rows] = nodes
            return self._logp_by_draw(*arguments, values.reshape(-1, *self._shape), columns=rows)[0]

        start = values[:, rows]
        found = over_line(log_density, start, np.full(start.shape, self.observed.std() or 1.0))
        return found.draws(rng, copies).swapaxes(0, 1)

    def _at(self, function: OverDraws, draws: Parameters, rows: Array, values: Array | float | None) -> Array:
        every = self.observed.astype(self.distribution.dtype)
        if values is not None:
            every[rows] = values
        shaped = (
            every[:, None] == np.arange(self._shape[1]) if self._is_one_hot else every.reshape(self._shape)
        )
        return function(*self.variables.arguments(draws), shaped, columns=rows)[0].T

    def _of_value(
        self, formula: Callable[[Variable, Variable], Variable], by_draw: bool = False
    ) -> OverDraws:
        with pytensor_lock:
            value = pt.tensor(dtype=self.distribution.dtype, shape=self._shape)
            inputs, terms = self.variables.inputs, [formula(self.distribution, value).ravel()]
            if by_draw:
                return OverDraws([*inputs, value], terms, len(self.observed))
            return OverDraws(inputs, terms, len(self.observed), [value])

    def _by_row(self, outputs: list[Variable]) -> OverDraws:
        flat = [pt.broadcast_to(output, self._shape).ravel() for output in outputs]
        return OverDraws(self.variables.inputs, flat, len(self.observed))

    @cached_property
    def _draws_by_rejection(self) -> bool:
        """PyMC's loop for that is very slow without Numba. A hurdle for counts is a mixture that has one."""
        parts = ancestors([self.distribution]) if self.is_discrete else [self.distribution]
        return any(each.owner and isinstance(each.owner.op, TruncatedRV) for each in parts)

    @cached_property
    def _logp(self) -> OverDraws:
        return self._of_value(pm.logp)

    @cached_property
    def _logp_by_draw(self) -> OverDraws:
        return self._of_value(pm.logp, by_draw=True)

    @cached_property
    def _logcdf(self) -> OverDraws | None:
        try:
            return self._of_value(pm.logcdf)
        except (NotImplementedError, TypeError):  # the second, where a formula takes only one value
            return None

    @cached_property
    def _mean(self) -> OverDraws | None:
        with pytensor_lock:
            try:
                return self._by_row([mean(self.distribution)])
            except (NotImplementedError, UndefinedMomentException):
                return None

    @cached_property
    def _normal(self) -> OverDraws:
        with pytensor_lock:
            return self._by_row(self.distribution.owner.op.dist_params(self.distribution.owner))
