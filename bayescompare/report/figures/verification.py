"""A certificate: the solver beside the PyMC model."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bayescompare.report import hooks
from bayescompare.report.blocks import Equations, Opening, Picture, Points, Section, TableBlock
from bayescompare.report.colours import BLUE, GREY
from bayescompare.report.style import new_figure
from bayescompare.support.words import counted, number
from bayescompare.verification.certificate import Outcome, Verification

MOST_POINTS = 300


@hooks.figure.register
def _(result: Verification) -> Figure | None:
    if result.table.empty:
        return None
    floor = 1e-17  # below rounding error, where exact agreement is drawn
    gaps = np.sort(np.nan_to_num(np.abs(result.table["difference"].to_numpy(float))))[::-1][:MOST_POINTS]
    figure, axes = new_figure()
    axes.plot(np.arange(1, len(gaps) + 1), np.log10(np.maximum(gaps, floor)), "o", color=BLUE)
    axes.axhline(np.log10(result.tolerance), color=GREY, linestyle="--", label="tolerance")
    axes.yaxis.set_major_formatter(lambda power, _: f"1e{power:.0f}")
    axes.locator_params(integer=True)
    axes.set(xlabel="parameters, by their difference", ylabel="difference between the two sides")
    axes.set_ylim(np.log10(floor) - 0.5, max(axes.get_ylim()[1], np.log10(result.tolerance) + 2))
    axes.legend()
    return figure


@hooks.sections.register
def _(result: Verification) -> list[Any]:
    drawn = hooks.figure(result)
    estimates: list[Any] = [_estimates(result, 200)]
    if drawn:
        caption = f"The largest is {number(result.max_abs_diff, 2)}; the tolerance is {result.tolerance:g}."
        caption += " Rounding error accounts for any excess." * (result.outcome is Outcome.ROUNDING)
        estimates.insert(0, Picture(drawn, caption))
    return [
        Opening(f"{counted(result.rows, 'row')} · outcome: {result.outcome}", result.findings, [], []),
        *([Section("The checks", [_checks(result)])] if result.checks else []),
        *([Section("The two estimates", estimates)] if drawn else []),
        Section("The model", [Equations(result.equations), *[result.shared] * result.failed]),
    ]


def certificate(name: str, result: Verification) -> Section:
    """The certificate, folded, for a page that holds several."""
    blocks = [Points(result.findings), _checks(result), _estimates(result, 12)]
    title = f"{name}: {result.outcome}"
    if result.outcome is Outcome.NOT_UNIQUE:
        title += ", equal in objective and predictions"
    elif np.isfinite(result.max_abs_diff):
        title += f", largest difference {number(result.max_abs_diff, 2)}"
    return Section(title, blocks, not result.failed, folded=True)


def _checks(result: Verification) -> TableBlock:
    return TableBlock(result.details.assign(detail=[check.detail for check in result.checks]))


def _estimates(result: Verification, most: int) -> TableBlock:
    table, caption = (
        result.table,
        "Estimates are in the data's units; differences are effects per standard deviation.",
    )
    if len(table) > most:
        caption = f"The {most} largest differences among {len(table):,} parameters. {caption}"
        table = table.sort_values("difference", key=np.abs, ascending=False).head(most)
    estimates = {side: table[side].map("{:z.10g}".format) for side in table if side != "difference"}
    return TableBlock(table.assign(**estimates), caption, most)
