"""A posterior: what drives its predictions, and how far it can be trusted."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayescompare.posterior.result import Posterior
from bayescompare.report import hooks, recipes
from bayescompare.report.blocks import Code, Contents, Equations, Opening, Row, Section, Table
from bayescompare.report.colours import BLUE
from bayescompare.report.figures.adequacy import replication_picture
from bayescompare.report.figures.diagnostics import diagnostics_table, trace_picture
from bayescompare.report.intervals import Interval, Intervals
from bayescompare.studies.effects import Effects, largest_effects
from bayescompare.support.words import counted, in_words, number

ODDS = "odds ratio per sd"
SENSITIVE = 0.05  # ArviZ's threshold for its power-scaling measure


@hooks.figure.register
def _(result: Posterior) -> Figure:
    return effect_intervals(result, BLUE, 20).figure()


@hooks.sections.register
def _(result: Posterior) -> list[Any]:
    problem, data = result.problem, result.problem.data
    name = type(problem.estimator).__name__
    facts = f"{counted(len(data), 'row')} · {counted(result.count, 'draw')} · seed {result.seed}"
    pictures = [] if result.sampler == "exact" else [trace_picture(name, result, BLUE)]
    if data.classes is None:
        pictures.append(replication_picture(name, result, BLUE))
    summary = result.table.drop(columns=["odds_lower", "odds_upper", "map_outside"], errors="ignore")
    code = recipes.pymc_code(problem, ["# X and y are what was given to bc.sample."])
    return [
        Opening(facts, [f"In this model, {leaders(result)}.", *result.findings], [], []),
        effect_intervals(result, BLUE, 20),
        Contents(),
        Section("Every parameter", [Table(summary, most=200)]),
        Section("Diagnostics", [diagnostics_table({name: result}, {}), Row(pictures)]),
        Section("Sensitivity to the prior", sensitivity_blocks({name: result})),
        Section("The model", model_blocks(result, code)),
    ]


def model_blocks(posterior: Posterior, code: str) -> list[Any]:
    return [Equations(posterior.problem.equations()), Code(code)]


def effect_intervals(posterior: Posterior, colour: str, most: int) -> Intervals:
    """The plot is per standard deviation, so that rows compare; the numbers are in the user's units."""
    effects = largest_effects(posterior, most)
    odds = effects.variable == "coef" and _is_binary(posterior)
    rows = []
    for label, row in effects.largest.iterrows():
        lower, centre, upper, mode = (row[["lower", "mean", "upper", "map"]] - row["origin"]) * row["scale"]
        cells = [number(row["map"]), number(row["mean"]), f"{number(row['lower'])} to {number(row['upper'])}"]
        with np.errstate(over="ignore"):
            cells += [number(np.exp(centre))] * odds
        rows.append(Interval(str(label), colour, lower, centre, upper, cells, mode))
    columns = ["MAP", "mean", "95% interval", *[ODDS] * odds]
    axis = "distance from the classes' average"
    if effects.variable == "coef":
        unit = "sds of the target" if posterior.problem.data.classes is None else "log-odds"
        axis = f"effect of one sd, in {unit}"
    heading = "term" if effects.variable == "coef" else effects.variable.replace("_", " ")
    heading += " → class" * (posterior.reported[effects.variable].ndim > 2)
    return Intervals(heading, axis, columns, rows, _caption(posterior, effects), mark="MAP", minor=(ODDS,))


def leaders(posterior: Posterior) -> str:
    """A clause that names the three largest effects."""
    if not posterior.problem.data.schema.names:
        return "no column is used"
    effects = largest_effects(posterior, 12)
    lead = "the largest effects are those of" if effects.variable == "coef" else "the classes differ most in"
    return f"{lead} {in_words(effects.leaders[:3])}"


def _is_binary(posterior: Posterior) -> bool:
    classes = posterior.problem.data.classes
    return classes is not None and len(classes) == 2


def _caption(posterior: Posterior, effects: Effects) -> str:
    shown, data = effects.largest, posterior.problem.data
    sure = int(np.sum((shown["lower"] > shown["origin"]) | (shown["upper"] < shown["origin"])))
    which = (
        f"The {len(shown)} largest of {effects.count:,}"
        if len(shown) < effects.count
        else f"All {effects.count}"
    )
    sentence = f"{which}: posterior mean (dot), 95% interval (bar) and MAP (diamond). "
    sentence += f"The interval excludes zero for {sure or 'none'} of these. "
    if effects.variable != "coef":
        return sentence + "The numbers are in each column's own units."
    if effects.zeros:
        sentence += (
            f"The MAP sets {effects.zeros:,} of the {effects.count:,} to exactly zero; the mean never does. "
        )
    outcome = data.target if data.classes is None else "that class's score, on the log-odds scale,"
    if data.classes is not None and _is_binary(posterior):
        outcome = f"the log-odds of {data.target} = {data.classes[1]}"
    return (
        sentence
        + f"The numbers are the change in {outcome} for one unit of a term, with the others held fixed."
    )


def sensitivity_blocks(posteriors: dict[str, Posterior]) -> list[Any]:
    found = {name: posterior.prior_sensitivity(most=8) for name, posterior in posteriors.items()}
    found = {name: frame for name, frame in found.items() if not frame.empty}
    if not found:
        return ["Every prior here is flat, so there is no strength to vary."]
    rows = {
        name: {
            "moves most": frame["shift"].abs().idxmax(),
            "by (sds)": f"{frame['shift'].abs().max():.2f}",
            "power-scaling": f"{frame['prior'].max():.3f}",
            "prior": posteriors[name].problem.describe_prior(),
        }
        for name, frame in found.items()
    }
    swayed = [name for name, frame in found.items() if frame["prior"].max() > SENSITIVE]
    sentence = "No estimate depends much on the strength of its prior: the data decide."
    if swayed:
        sentence = f"Some estimates of {in_words(swayed)} depend on the prior's strength, not just the data."
    caption = (
        "How many posterior standard deviations a mean moves when the prior's log density is doubled (to "
        f"first order), and ArviZ's power-scaling measure, which counts as sensitive above {SENSITIVE}."
    )
    return [sentence, Table(pd.DataFrame.from_dict(rows, orient="index").rename_axis("model"), caption)]
