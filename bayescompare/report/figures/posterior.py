"""A posterior: what drives its predictions, and how far it can be trusted."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bayescompare.estimators.problem import Problem
from bayescompare.posterior.result import Posterior
from bayescompare.report import hooks, recipes
from bayescompare.report.blocks import Code, Contents, Equations, Opening, Row, Section, TableBlock
from bayescompare.report.colours import BLUE
from bayescompare.report.figures.adequacy import replication_picture
from bayescompare.report.figures.diagnostics import diagnostics_table, trace_picture
from bayescompare.report.figures.drivers import driver_intervals, find_drivers, leaders
from bayescompare.report.figures.parameters import parameter_blocks, parameters_figure
from bayescompare.report.figures.predictive_checks import predictive_blocks
from bayescompare.support.words import counted, in_words, number

MOST_DRIVERS = 20
SENSITIVE = 0.05  # ArviZ's threshold for its power-scaling measure


@hooks.figure.register
def _(result: Posterior) -> Figure | None:
    if not isinstance(result.model, Problem):
        return parameters_figure(result, BLUE)
    found = find_drivers(result, MOST_DRIVERS)
    return driver_intervals(result, found, BLUE).figure() if found.count else None


@hooks.sections.register
def _(result: Posterior) -> list[Any]:
    if not isinstance(result.model, Problem):
        return _sections_of_any_model(result)
    problem, data = result.problem, result.problem.data
    name = problem.name
    facts = f"{counted(problem.totals.rows, 'row')} · {counted(result.count, 'draw')} · seed {result.seed}"
    pictures = [] if result.sampler == "exact" else [trace_picture(name, result, BLUE)]
    if data.classes is None and result.has_rows:
        pictures.append(replication_picture(name, result, BLUE))
    hidden = ["odds_lower", "odds_upper", "map_outside", *["map_zero"] * (not result.table["map_zero"].any())]
    summary = result.table.drop(columns=hidden, errors="ignore")
    code = recipes.pymc_code(problem, ["# X and y are what was given to bc.sample."])
    found = find_drivers(result, MOST_DRIVERS)
    return [
        Opening(facts, [f"In this model, {leaders(result, found)}.", *result.findings], [], []),
        *([driver_intervals(result, found, BLUE)] if found.count else []),
        Contents(),
        Section("Every parameter", [TableBlock(summary, most=200)]),
        Section("Diagnostics", [diagnostics_table({name: result}, {}), Row(pictures)]),
        Section("Sensitivity to the prior", sensitivity_blocks({name: result})),
        Section("The model", model_blocks(result, code)),
    ]


def _sections_of_any_model(result: Posterior) -> list[Any]:
    name = result.model.name
    facts = f"{counted(len(result.model.data), 'row')} · {counted(result.count, 'draw')} · seed {result.seed}"
    traces = [] if result.sampler == "exact" else [Row([trace_picture(name, result, BLUE)])]
    return [
        Opening(facts, result.findings, [], []),
        Contents(),
        Section("Parameters", parameter_blocks(result, BLUE, with_caveats=False)),
        Section("Predictive checks", predictive_blocks(name, result, BLUE)),
        Section("Diagnostics", [diagnostics_table({name: result}, {}), *traces]),
        Section("Sensitivity to the prior", sensitivity_blocks({name: result})),
        Section("The model", model_blocks(result)),
    ]


def model_blocks(posterior: Posterior, code: str | None = None) -> list[Any]:
    """The model's equations, and any PyMC code that builds it."""
    return [Equations(posterior.model.equations()), *([Code(code)] if code else [])]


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
            "prior": posteriors[name].model.describe_prior(),
        }
        for name, frame in found.items()
    }
    shifts = {name: frame["shift"].abs().max() for name, frame in found.items()}
    most = max(shifts, key=shifts.__getitem__)
    sentence = (
        f"To first order, the most that doubling a prior's strength would move an estimate is "
        f"{number(shifts[most], 2)} posterior sds, in {most}. "
    )
    if sensitive := [name for name, frame in found.items() if frame["prior"].max() > SENSITIVE]:
        sentence += (
            f"By ArviZ's threshold, some estimates of {in_words(sensitive)} are sensitive to the prior."
        )
    else:
        sentence += "By ArviZ's threshold, no estimate is sensitive to the prior."
    caption = (
        "How many posterior standard deviations a mean moves when the prior's log density is doubled (to "
        f"first order), and ArviZ's power-scaling measure, which counts as sensitive above {SENSITIVE}."
    )
    return [sentence, TableBlock(pd.DataFrame.from_dict(rows, orient="index").rename_axis("model"), caption)]
