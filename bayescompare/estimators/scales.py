"""A regression's parameters on their three scales.

Users see `coef` in their units. The prior and the PyMC model are on `weight`. The solvers use columns
of unit size, with the intercept as one more. Any of them may have leading axes of draws.
"""

from dataclasses import dataclass

import numpy as np

from bayescompare.data.design import Design
from bayescompare.estimators.strengths import Strengths
from bayescompare.support.arrays import Array, Parameters


@dataclass
class Scales:
    design: Design
    has_intercept: bool
    outputs: int = 1
    reference: int | None = None  # the class that has no output
    y_center: float = 0.0  # the solvers use (y − y_center) / y_scale
    y_scale: float = 1.0

    def split(self, state: Parameters) -> tuple[Array, Array]:
        """`(..., outputs, terms)` weights and `(..., outputs)` offsets; zeros for what the state lacks."""
        weight = (
            np.asarray(state["weight"]) if "weight" in state else np.zeros((*np.shape(state["offset"]), 0))
        )
        offset = np.asarray(state["offset"]) if "offset" in state else np.zeros(weight.shape[:-1])
        return (weight[..., None, :], offset[..., None]) if self.outputs == 1 else (weight, offset)

    def join(self, weight: Array, offset: Array) -> Parameters:
        if self.outputs == 1:
            weight, offset = weight[..., 0, :], offset[..., 0]
        state = {"weight": weight} if weight.shape[-1] else {}
        return state | {"offset": offset} if self.has_intercept else state

    def from_solver(self, weights: Array) -> Parameters:
        spread, weights = self.design.spread, weights * self.y_scale
        return self.join(weights[..., : len(spread)] / spread, weights[..., -1] + self.y_center)

    def to_solver(self, state: Parameters) -> Array:
        weight, offset = self.split(state)
        parts = [weight * self.design.spread, offset[..., None] - self.y_center]
        return np.concatenate(parts[: 1 + self.has_intercept], axis=-1) / self.y_scale

    def to_user(self, state: Parameters) -> Parameters:
        coef, intercept = self.design.to_user(*self.split(state))
        if self.outputs == 1:
            coef, intercept = coef[..., 0, :], intercept[..., 0]
        elif self.reference is not None:
            coef, intercept = (
                np.insert(coef, self.reference, 0, -2),
                np.insert(intercept, self.reference, 0, -1),
            )
        return {"coef": coef.astype(float) + 0.0, "intercept": intercept.astype(float)}  # no −0

    def from_user(self, coef: Array, intercept: Array) -> Parameters:
        if self.outputs == 1:
            coef, intercept = coef[..., None, :], intercept[..., None]
        elif self.reference is not None:
            coef, intercept = (
                np.delete(part - part[self.reference], self.reference, 0) for part in (coef, intercept)
            )
        return self.join(*self.design.from_user(coef, intercept))

    def level_groups(self, strengths: Strengths) -> list[slice]:
        """Full sets of centred indicators under one L1 strength. A common shift may leave it as it is."""
        l1, l2, design = strengths.l1, strengths.l2, self.design
        groups = [block.terms for block in design.encoding.full_levels]
        return [
            g
            for g in groups
            if design.center[g].any() and l1[g].all() and not np.ptp(l1[g]) and not l2[g].any()
        ]

    def midpoint(self, state: Parameters, strengths: Strengths) -> Parameters:
        """Centre each shift, across levels or across classes, that the objective leaves free."""
        groups, is_symmetric = self.level_groups(strengths), self.outputs > 1 and self.reference is None
        if not groups and not is_symmetric:
            return state
        weight, offset = self.split(state)
        weight = weight.copy()
        for group in groups:
            weight[..., group] -= np.median(weight[..., group], axis=-1, keepdims=True)
        if is_symmetric:
            offset = offset - offset.mean(-1, keepdims=True)
            if (loose := strengths.l2 == 0).any():
                middle = np.where(strengths.l1 > 0, np.median(weight, axis=-2), weight.mean(-2))
                weight -= loose * middle[..., None, :]
        return state | self.join(weight, offset)
