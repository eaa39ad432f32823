"""The comparison's page: the verdict first, then what a statistician would check."""

import platform
from collections import Counter
from importlib.metadata import version
from typing import Any

from matplotlib.figure import Figure

from bayescompare.comparison.result import Comparison
from bayescompare.posterior.result import Posterior
from bayescompare.report import hooks, recipes
from bayescompare.report.blocks import (
    Code,
    Contents,
    Opening,
    Picture,
    Points,
    Row,
    Section,
    Status,
    TableBlock,
)
from bayescompare.report.colours import GREY, colours
from bayescompare.report.figures.adequacy import adequacy_blocks
from bayescompare.report.figures.diagnostics import diagnostics_table, khat_picture, trace_picture
from bayescompare.report.figures.drivers import driver_intervals, find_drivers, leaders
from bayescompare.report.figures.parameters import parameter_blocks
from bayescompare.report.figures.posterior import model_blocks, sensitivity_blocks
from bayescompare.report.figures.predictive_checks import predictive_blocks
from bayescompare.report.figures.verification import certificate
from bayescompare.report.figures.weights import weights_blocks
from bayescompare.report.intervals import Interval, Intervals
from bayescompare.support.words import counted, in_words, number
from bayescompare.verification.certificate import Outcome

LIBRARIES = ["pymc", "arviz", "numpy", "scipy", "pandas", "scikit-learn"]
MOST_DRIVERS = 12
MOST_PLOTTED = 4  # models that get their own diagnostic plots


@hooks.figure.register
def _(result: Comparison) -> Figure:
    return _ranking(result).figure()


@hooks.sections.register
def _(result: Comparison) -> list[Any]:
    colour = _colours(result)
    rivals = {name: entry for name, entry in result.entries.items() if name != result.baseline}
    posteriors = {name: entry.posterior for name, entry in rivals.items() if entry.posterior}
    built_in = {name: posterior for name, posterior in posteriors.items() if rivals[name].problem}
    own = {name: posterior for name, posterior in posteriors.items() if name not in built_in}
    parts = {
        "What drives the prediction": _drivers(result, built_in, colour),
        "The parameters of your PyMC models": [
            Section(name, _own_model(name, posterior, colour[name]), folded=place > 0)
            for place, (name, posterior) in enumerate(own.items())
        ],
        "Do the predictions hold up?": [
            *adequacy_blocks(rivals or result.entries, result.measures, colour),
            *_count_checks(built_in, colour),
        ],
        "Naive Bayes beside logistic regression": weights_blocks(built_in, colour),
        "Studies": _studies(result),
        "Verification": _verification(result),
        "Diagnostics": _diagnostics(result, colour),
        "Sensitivity to the prior": posteriors and sensitivity_blocks(posteriors),
        "The models": _models(result),
        "The data": [Points([result.prepared.task_reason, *result.prepared.notes]), _columns(result)],
        "Repeat this": _repeat(result),
    }
    statuses = [_verified(result), _converged(result), _scored(result)]
    return [
        Opening(_facts(result), result.verdict, result.cautions, statuses),
        _ranking(result),
        *([Points(result.remarks)] if result.remarks else []),
        Contents(),
        *(Section(title, blocks) for title, blocks in parts.items() if isinstance(blocks, list) and blocks),
    ]


def _own_model(name: str, posterior: Posterior, colour: str) -> list[Any]:
    return [*parameter_blocks(posterior, colour), *predictive_blocks(name, posterior, colour)]


def _count_checks(posteriors: dict[str, Posterior], colour: dict[str, str]) -> list[Any]:
    """Of the best built-in count model, as a histogram would hide its zeros."""
    counts = [name for name, p in posteriors.items() if p.model.is_discrete and p.model.data.classes is None]
    return [
        Section(f"Predictive check of {name}", predictive_blocks(name, posteriors[name], colour[name]))
        for name in counts[:1]
    ]


def _colours(result: Comparison) -> dict[str, str]:
    return colours(name for name in result.entries if name != result.baseline) | {result.baseline: GREY}


def _facts(result: Comparison) -> str:
    prepared, classes = result.prepared, result.data.classes
    task = "regression" if classes is None else f"{len(classes)} classes"
    if classes is not None and len(classes) == 2:
        task = f"“{classes[1]}” against “{classes[0]}”"
    source = [prepared.source.path.replace("\\", "/").rsplit("/", 1)[-1]] if prepared.source else []
    return " · ".join([*source, prepared.title, task])


def _verified(result: Comparison) -> Status:
    checks = result.verifications.values()
    detail = f"{sum(check.passed for check in checks)} of {len(checks)} solvers match their PyMC model"
    if all(check.outcome == "equal" for check in checks):
        detail += f" (largest difference {number(max(check.max_abs_diff for check in checks), 1)})"
    elif rounded := sum(check.outcome is Outcome.ROUNDING for check in checks):
        detail += f", {rounded} of them within rounding error"
    if unverified := [name for name in result.entries if name not in result.verifications]:
        detail += f". Not verified, as there is no solver of ours to compare: {in_words(unverified)}"
    subject = "Verification of the baseline" if unverified and len(checks) == 1 else "Verification"
    return Status(f"{subject} {'passed' if result.passed else 'failed'}", result.passed, f"{detail}.")


def _converged(result: Comparison) -> Status:
    found = [posterior.diagnostics for posterior in result.posteriors.values()]
    passed, divergences = all(d.passed for d in found), sum(d.divergences for d in found)
    rhat, ess = max(d.rhat for d in found), min(min(d.ess_bulk, d.ess_tail) for d in found)
    detail = f"R-hat at most {rhat:.3f}, ESS at least {ess:,.0f}, {divergences or 'no'} divergences."
    if restarts := sum(d.restarts for d in found):
        discarded = sum(d.discarded_divergences for d in found)
        cause = f"after {counted(discarded, 'divergence')}" if discarded else "as the chains mixed slowly"
        detail += f" Sampling was started again {counted(restarts, 'time')}, {cause}."
    return Status(f"Diagnostics {'passed' if passed else 'failed'}", passed, detail)


def _scored(result: Comparison) -> Status:
    entries = result.entries.values()
    count = Counter(entry.method for entry in entries)
    parts = [
        f"Leave-one-out is exact for {'every model' if len(count) == 1 else counted(count['exact'], 'model')}"
    ] * bool(count["exact"])
    if count["psis"]:
        refits = sum(len(entry.score.refitted) for entry in entries if entry.method == "psis")
        parts.append(f"PSIS for {count['psis']}" + f", with {counted(refits, 'row')} refitted" * bool(refits))
    parts += [f"folds for {count['folds']}"] * bool(count["folds"])
    reliable = all(entry.is_reliable for entry in entries)
    return Status(f"Scores {'reliable' if reliable else 'in doubt'}", reliable, f"{'; '.join(parts)}.")


def _ranking(result: Comparison) -> Intervals:
    colour, brief, tied = _colours(result), result.brief, result.tied
    measures = brief.drop(columns=["elpd", "se", "diff", "dse"])
    rows = []
    for name, row in result.table.iterrows():
        text, difference, margin = brief.loc[name], row["elpd_diff"], 2 * row["dse"]
        behind = "" if name == result.best else f"{text['diff']} ± {text['dse']}"
        cells = [behind, f"{text['elpd']} ± {text['se']}", *measures.loc[name]]
        note = "" if name not in tied else "tied" if len(tied) > 1 else "best"
        rows.append(
            Interval(
                name, colour[name], difference - margin, difference, difference + margin, cells, note=note
            )
        )
    caption = (
        "elpd adds up the log probability that a model gives each row when fitted without it; higher is "
        "better. ± is one standard error. A bar spans two each way, so one that reaches zero is a tie. "
        "The other measures are held out too."
    )
    if any(column.startswith("MAP") for column in measures):
        caption += " MAP is the penalised fit alone, refitted on folds"
        caption += ", which also give accuracy and AUC." if "AUC" in measures else "."
    if "method" in measures:
        caption += (
            " Rows are left out singly, in closed form (exact) or by reweighting (psis), or in ten folds."
        )
    return Intervals(
        "model",
        "elpd against the best",
        ["difference", "elpd", *measures],
        rows,
        caption,
        minor=("elpd", "log loss", "MAP loss", "Brier", "MAP RMSE"),
    )


def _drivers(result: Comparison, posteriors: dict[str, Posterior], colour: dict[str, str]) -> list[Any]:
    """The best model with weights is shown open: a weight allows for the other columns."""
    if (first := result.explained) is None:
        return []
    posterior = result.weak_prior or posteriors[first]
    if not (found := find_drivers(posterior, MOST_DRIVERS)).count:
        return []
    leader = next(name for name in result.entries if name != result.baseline)
    which = (
        f"{first}, the best model that has weights" if leader in posteriors else f"{first} (a built-in model)"
    )
    which = first if first == leader else which
    sentences = [f"According to {which}, {leaders(posterior, found)}."]
    if not result.beats_baseline(first):
        sentences = [
            f"These are the estimates of {which}. It does not clearly predict better than the baseline, so "
            "any of them may be chance."
        ]
    if result.weak_prior:
        sentences.append(
            "The strength that it chose for prediction is so high that its intervals would mostly repeat the "
            f"prior, so these are under a weak one: {posterior.problem.describe_prior()}."
        )
    sentences.append(
        "These are associations, not causes. Columns that are correlated share one effect, so each can look "
        "small or unsure although together they matter."
    )
    blocks: list[Any] = [" ".join(sentences), driver_intervals(posterior, found, colour[first])]
    for name, other in posteriors.items():
        if other is not posterior and (found := find_drivers(other, MOST_DRIVERS)).count:
            title = f"The same for {name}" + " at its chosen strength" * (name == first)
            blocks.append(Section(title, [driver_intervals(other, found, colour[name])], folded=True))
    return blocks


def _studies(result: Comparison) -> list[Any]:
    drawn = [(hooks.figure(study), study) for study in result.studies.values()]
    pictures = [Picture(figure, " ".join(study.findings), study.title) for figure, study in drawn if figure]
    absent = [f"There is no {name.replace('_', ' ')} study. {why}" for name, why in result.skipped.items()]
    return [*([Row(pictures)] if pictures else []), *([Points(absent)] if absent else [])]


def _verification(result: Comparison) -> list[Any]:
    return [
        "Each model exists twice: as a hand-written penalised-likelihood solver and as a PyMC model. "
        "The two part at the table as it was read, so their agreement is evidence for both. Each "
        "certificate says what they still share.",
        *(certificate(name, check) for name, check in result.verifications.items()),
    ]


def _diagnostics(result: Comparison, colour: dict[str, str]) -> list[Any]:
    pictures: list[Any] = []
    posteriors = result.posteriors
    by_mcmc = [name for name, posterior in posteriors.items() if posterior.sampler != "exact"]
    for name in by_mcmc[:MOST_PLOTTED]:
        pictures.append(trace_picture(name, posteriors[name], colour[name]))
        if result.entries[name].method == "psis":
            pictures.append(khat_picture(name, result.entries[name].score, colour[name]))
    exact = [name for name in posteriors if name not in by_mcmc]
    return [
        *[f"Draws for {in_words(exact)} are exact and independent, so there is no chain to plot."]
        * bool(exact),
        diagnostics_table(result.posteriors, {name: entry.score for name, entry in result.entries.items()}),
        Row(pictures),
    ]


def _models(result: Comparison) -> list[Any]:
    reading = recipes.reading_lines(result.prepared, result.arguments.get("categorical"))
    folds = [Section(name, _model(result, name, reading), folded=True) for name in result.entries]
    return [
        "Each model in equations, and each built-in one as the PyMC code that was verified, ready to paste.",
        *folds,
    ]


def _model(result: Comparison, name: str, reading: list[str]) -> list[Any]:
    entry = result.entries[name]
    if entry.posterior is None:
        return [Code(repr(model)) for key, model in result.arguments["models"].items() if str(key) == name]
    return model_blocks(entry.posterior, recipes.pymc_code(entry.problem, reading) if entry.problem else None)


def _columns(result: Comparison) -> Section:
    table = result.prepared.table.sort_values("note", key=lambda notes: notes == "", kind="stable")
    shown = TableBlock(table if table["note"].any() else table[["role"]], most=1000)
    roles = [f"{count:,} {role}" for role, count in table["role"].value_counts().items()]
    return Section(f"What was done with each column: {in_words(roles)}", [shown], folded=len(table) > 16)


def _repeat(result: Comparison) -> list[Any]:
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return [
        *([Code(result.command)] if result.command else []),
        Code(recipes.repeat_code(result.prepared, result.arguments)),
        f"Seed {result.arguments['seed']}. Python {platform.python_version()}, {versions}.",
    ]
