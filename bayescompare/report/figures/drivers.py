"""What drives a posterior's predictions, as a table with a plot in it, and in a sentence."""

from collections.abc import Callable
from functools import partial
from math import isnan

import numpy as np

from bayescompare.posterior.class_differences import class_differences
from bayescompare.posterior.drivers import Driver, Drivers, drivers
from bayescompare.posterior.result import Posterior
from bayescompare.report.intervals import Interval, Intervals
from bayescompare.support.words import in_words, number

ROWS, INTERVAL, PER_UNIT, MAP = "rows", "95% interval", "per unit", "MAP"


def find_drivers(posterior: Posterior, most: int) -> Drivers:
    if posterior.problem.has_weights:
        return drivers(posterior, most)
    is_generative = "intercept" not in posterior.problem.dims and posterior.problem.data.classes is not None
    return class_differences(posterior, most) if is_generative else Drivers([], 0)


def leaders(posterior: Posterior, found: Drivers) -> str:
    """A clause that names the columns that matter most, of those whose effect is clear."""
    if not found.count:
        return "no column is used"
    if not found.leaders:
        return "no single column has an effect that is clearly different from zero"
    names = in_words(found.leaders)
    if not posterior.problem.has_weights:
        return f"the classes differ most in {names}"
    if len(found.leaders) == 1:
        return f"only {names} has an effect that is clearly different from zero"
    return f"{names} matter most among the columns with a clear effect"


def driver_intervals(posterior: Posterior, found: Drivers, colour: str) -> Intervals:
    classes, target = posterior.problem.data.classes, posterior.problem.data.target
    cells: Callable[[Driver], dict[str, str]]
    if not posterior.problem.has_weights:
        cells, axis = _difference_cells, f"difference from {found.against}, in sds"
    elif not (ratio_of := posterior.problem.ratio_of):
        cells, axis = _amount_cells, f"change in {target}"
    elif classes is None:
        cells, axis = partial(_ratio_cells, ratio_of), f"change in log {ratio_of} of {target}"
    else:
        odds = f"of {classes[1]}" if len(classes) == 2 else f"against {found.against}"
        cells, axis = partial(_ratio_cells, ratio_of), f"change in log-odds {odds}"
    texts = [{ROWS: " and ".join(f"{count:,.0f}" for count in d.rows)} | cells(d) for d in found.largest]
    columns = [name for name in (texts[0] if texts else []) if any(row[name] for row in texts)]
    rows = []
    for d, row in zip(found.largest, texts, strict=True):
        lower, mean, upper, mode = (d.scale * value for value in (d.lower, d.mean, d.upper, d.map))
        shown = [row[name] for name in columns]
        rows.append(Interval(d.label, colour, lower, mean, upper, shown, mode, d.description))
    heading = "class: term" if classes is not None and len(classes) > 2 else "term"
    caption = " ".join([_selection(found), _meaning(posterior, found), *posterior.caveats])
    return Intervals(
        heading, axis, columns, rows, caption, mark=MAP, minor=(PER_UNIT, MAP), notes_in_plot=True
    )


def _ends(lower: float, upper: float) -> str:
    return f"{number(lower)} to {number(upper)}"


def _difference_cells(driver: Driver) -> dict[str, str]:
    return {"difference": number(driver.mean), INTERVAL: _ends(driver.lower, driver.upper)}


def _amount_cells(driver: Driver) -> dict[str, str]:
    return {
        "change": number(driver.mean),
        INTERVAL: _ends(driver.lower, driver.upper),
        PER_UNIT: number(driver.mean / driver.step),
        MAP: number(driver.map / driver.step),
    }


@np.errstate(over="ignore")
def _ratio_cells(ratio_of: str, driver: Driver) -> dict[str, str]:
    lower, mean, upper = np.exp([driver.lower, driver.mean, driver.upper])
    points = 100 * driver.probability_change
    return {
        f"{ratio_of} ratio": number(mean),
        INTERVAL: _ends(lower, upper),
        "probability": "" if isnan(points) else f"{points:+z.1f} points".replace("+0.0", "0.0"),
    }


def _selection(found: Drivers) -> str:
    shown = len(found.largest)
    sure = sum(driver.lower > 0 or driver.upper < 0 for driver in found.largest)
    which = f"The {shown} of {found.count:,} that matter most" if shown < found.count else "Every effect"
    return (
        f"{which}, ordered by size over all the rows, so that a rare level counts for little: "
        "posterior mean (dot), 95% interval (bar) and MAP (diamond). "
        f"The bar excludes zero for {sure or 'none'} of them."
        + " The rows are those at the level and at its reference."
        * any(len(d.rows) > 1 for d in found.largest)
    )


def _meaning(posterior: Posterior, found: Drivers) -> str:
    data = posterior.problem.data
    if data.classes is None and (ratio_of := posterior.problem.ratio_of):
        return (
            f"Each ratio is the factor by which the {ratio_of} of {data.target} changes for the step "
            "named beside the term, with the other columns held fixed."
        )
    if data.classes is None:
        return (
            f"Each is the change in the predicted {data.target} for the step named beside the term, with the "
            "other columns held fixed. For a number, the last two columns give the mean and the MAP per unit."
        )
    is_binary = len(data.classes) == 2
    own = f"{data.target} = {data.classes[1]}" if is_binary else "the class named"
    if not posterior.problem.has_weights:
        return (
            f"Each is a column's mean, or a level's share, in rows of {own} less that in rows of "
            f"{found.against}. No other column is held fixed."
        )
    sentence = (
        f"Odds are those of {own} against {found.against}, and each ratio is for the step named beside the "
        "term, with the other columns held fixed."
    )
    if any(not isnan(driver.probability_change) for driver in found.largest):
        sentence += (
            f" “Probability” is what that step adds to the chance of {own}, in percentage points, averaged "
            "over the rows."
        )
        sentence += " It depends on all the classes, so it can fall while the odds rise." * (not is_binary)
    return sentence
