"""Why two objectives differ.

PyMC's negative log density at random points is regressed on our loss and on the terms that people
add by mistake. Where some of them fit it exactly, their multiples say what the PyMC model really is.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescompare.priors import Elastic, Gaussian, Laplace
from bayescompare.support.arrays import Array, Parameters
from bayescompare.verification.pymc_side import Samples
from bayescompare.verification.readings import Reading, UserReading

POINTS = 28


@dataclass(frozen=True)
class Diagnosis:
    """PyMC's objective is `loss·(our loss) + Σ terms[name]·(that term) + a constant`."""

    reading: Reading
    loss: float
    terms: dict[str, float]
    flipped: bool
    per_sigma: bool  # whether PyMC's prior is on weight/σ
    ratio: float  # what our prior is on, over what PyMC's is on

    def sentences(self, loss_may_scale: bool) -> Iterator[str]:
        rows = len(self.reading.problem.data)
        if self.flipped:
            yield "The two sides' scores have opposite signs, as when one of them models P(y = 0)."
        if not loss_may_scale and not np.isclose(self.loss, 1, rtol=1e-6):
            side = {rows: "the solver", 1 / rows: "PyMC"}
            mean = [
                f": {side[r]} averages over the rows where it should sum"
                for r in side
                if np.isclose(self.loss, r)
            ]
            yield f"PyMC's log-likelihood is {self.loss:.6g} times the solver's{''.join(mean[:1])}."
        elif {"other l1", "other l2"} & set(self.terms):
            ours, theirs = ("standardised", "raw")[:: 1 if self.reading.problem.estimator.standardize else -1]
            yield (
                f"PyMC's prior is on the weights of {theirs} columns, but the solver's penalty is on those "
                f"of {ours} columns. Give PyMC {ours} columns, or change standardize=."
            )
        elif {"unscaled l1", "unscaled l2"} & set(self.terms):
            yield (
                "PyMC's prior is on the weights themselves, but with σ unknown the solver's is on weight/σ. "
                "Multiply the prior's width by σ, or fix σ on both sides."
            )
        else:
            yield from self._strength()
        for name, kind in (("intercept l1", Laplace), ("intercept l2", Gaussian)):
            if (penalty := self.terms.get(name, 0)) > 0:
                yield (
                    f"PyMC penalises the intercept: its prior is "
                    f"{kind(penalty).describe().split(', the')[0]}. "
                    "The solver leaves the intercept free, which is pm.Flat."
                )
            elif penalty < 0:
                yield "The solver penalises the intercept, and PyMC does not."
        if {"sigma", "variance"} & set(self.terms):
            yield "PyMC has an informative prior on σ, where the solver's is flat: that is pm.HalfFlat."
        if power := self.terms.get("log sigma"):
            yield (
                f"PyMC's density has an extra factor of σ^{-power:.4g}. A Jacobian on either side, a prior "
                "on log σ, or a prior on the weights that does not scale with σ does that."
            )

    def _strength(self) -> Iterator[str]:
        problem: Any = self.reading.problem
        ours = [part.max(initial=0) for part in (problem.strengths.l1, problem.strengths.l2)]
        theirs = [self.terms.get(name, 0) / self.loss for name in ("l1", "l2")]
        if np.allclose(theirs, ours, rtol=1e-7, atol=0) or min(theirs) < 0:
            return
        yield f"PyMC's prior is really {_penalty(*theirs)}, where the solver's is {_penalty(*ours)}."
        if not any(ours):
            yield "To match the solver, give the weights pm.Flat."
            return
        wanted, written = (self._widths(*pair) for pair in (ours, theirs))
        yield f"To match the solver, the prior should be {wanted}; it is {written}."
        if ours[1] and np.isclose(theirs[1], ours[1] / 2):
            yield "That is a variance of 1/λ, where the penalty λ·Σw² needs 1/(2λ)."

    def _widths(self, l1: float, l2: float) -> str:
        """The prior with these strengths, as it would be written on PyMC's own coefficients."""
        prior = Elastic(l1 * self.loss * self.ratio, l2 * self.loss * self.ratio**2)
        unit = "·σ" * self.per_sigma
        parts = [f"Laplace(0, b={prior.scale:.9g}{unit})"] * bool(l1)
        parts += [f"Normal(0, sigma={prior.sd:.9g}{unit})"] * bool(l2)
        return " times ".join(parts) or "flat"


def diagnose(reading: Reading, samples: Samples) -> Diagnosis | None:
    """None if no combination of the usual terms gives PyMC's density."""
    for flipped in (False, True):
        rows = [_terms(reading, point, flipped) for point in samples.points]
        columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        if (multiples := _simplest_fit(columns, samples.values)) and multiples["loss"] > 0:
            per_sigma = bool(np.ptp(columns["log sigma"]))
            ratio = _weight_ratio(reading, samples, per_sigma)
            return Diagnosis(reading, multiples.pop("loss"), multiples, flipped, per_sigma, ratio)
    return None


def _terms(reading: Reading, point: Parameters, flipped: bool) -> dict[str, float]:
    """The candidate terms, from the most likely to the least."""
    problem: Any = reading.problem
    state = reading.state(point)
    if flipped:
        state |= {name: -state[name] for name in ("weight", "offset") if name in state}
    weight, sigma = state["weight"], float(state.get("sigma", 1))
    design, intercept = problem.design, reading.own(point).get("intercept", 0)
    other = weight * (design.unit if problem.estimator.standardize else design.sd)
    # Where strengths vary between coefficients, PyMC's are compared in the same proportions.
    shares = [s / s.max() if s.any() else 1 for s in (problem.strengths.l1, problem.strengths.l2)]
    terms = {"loss": problem.objective(state) + float(problem.log_prior(state))}
    for prefix, values in (("", weight / sigma), ("other ", other / sigma), ("unscaled ", weight)):
        terms[f"{prefix}l1"], terms[f"{prefix}l2"] = (
            np.sum(shares[0] * abs(values)),
            np.sum(shares[1] * values**2),
        )
    terms["intercept l2"], terms["intercept l1"] = np.sum(np.square(intercept)), np.sum(np.abs(intercept))
    return terms | {"log sigma": np.log(sigma), "variance": sigma**2, "sigma": sigma}


def _weight_ratio(reading: Reading, samples: Samples, per_sigma: bool) -> float:
    point = samples.points[0]
    state = reading.state(point)
    ratio = 1 if per_sigma else 1 / float(state.get("sigma", 1))
    if isinstance(reading, UserReading) and reading.names["coef"] in samples.free:
        return ratio * np.abs(state["weight"]).sum() / np.abs(reading.own(point)["coef"]).sum()
    return ratio


def _simplest_fit(columns: dict[str, Array], values: Array) -> dict[str, float] | None:
    """Drop columns, last first, for as long as the rest still give the values to rounding error."""
    if not np.isfinite([values, *columns.values()]).all():
        return None

    def exact(names: list[str]) -> dict[str, float] | None:
        matrix = np.column_stack([columns[name] - columns[name].mean() for name in names])
        sizes = np.linalg.norm(matrix, axis=0)
        multiples = np.linalg.lstsq(matrix / sizes, values - values.mean(), rcond=1e-12)[0] / sizes
        misfit = np.abs(matrix @ multiples + values.mean() - values).max()
        return dict(zip(names, multiples, strict=True)) if misfit < 1e-11 * np.abs(values).max() else None

    fit = exact([name for name, column in columns.items() if name == "loss" or np.ptp(column) > 0])
    for name in list(fit or ())[:0:-1]:
        fit = exact([kept for kept in fit or () if kept != name]) or fit
    return fit


def _penalty(l1: float, l2: float) -> str:
    parts = [f"{l1:.6g}·Σ|w|"] * bool(l1) + [f"{l2:.6g}·Σw²"] * bool(l2)
    return f"the penalty {' + '.join(parts)}" if parts else "no penalty"
