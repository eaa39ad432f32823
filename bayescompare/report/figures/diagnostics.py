"""ArviZ's own plots of convergence and of Pareto k, drawn small on our axes."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from bayescompare.posterior.diagnostics import MAX_RHAT, MIN_ESS
from bayescompare.posterior.result import Posterior
from bayescompare.posterior.runs import diagnosed
from bayescompare.report.blocks import Picture, TableBlock
from bayescompare.report.colours import GREY
from bayescompare.report.style import new_figure, shorten
from bayescompare.support.words import counted, number

SAMPLERS = {"exact": "exact", "hmc": "HMC", "nuts": "NUTS"}
CHAINS_SHOWN = 4
MOST_DRAWS = 300
MOST_ROWS = 1000


def diagnostics_table(posteriors: dict[str, Posterior], scores: dict[str, Any]) -> TableBlock:
    rows = {}
    for name, posterior in posteriors.items():
        found, score = posterior.diagnostics, scores.get(name)
        rows[name] = {
            "sampler": SAMPLERS[posterior.sampler],
            "draws": posterior.count,
            "R-hat": f"{found.rhat:.3f}",
            "bulk ESS": number(found.ess_bulk, 1),
            "tail ESS": number(found.ess_tail, 1),
            "divergences": int(found.divergences),
        }
        if any(other.diagnostics.restarts for other in posteriors.values()):
            rows[name] |= {"restarts": found.restarts, "divergences before them": found.discarded_divergences}
        if score is not None:
            methods = {"psis": f"PSIS, {len(score.refitted):,} refitted", "folds": "by folds"}
            rows[name] |= {
                "leave-one-out": methods.get(score.method, score.method),
                "Monte Carlo error": number(score.mcse, 2),
            }
    caption = (
        f"The worst value over all parameters. A run passes with R-hat under {MAX_RHAT}, both effective "
        f"sample sizes (ESS) at least {MIN_ESS}, and no divergence."
    )
    return TableBlock(pd.DataFrame.from_dict(rows, orient="index").rename_axis("model"), caption)


def trace_picture(name: str, posterior: Posterior, colour: str) -> Picture:
    """`az.plot_trace` for the parameter that mixed worst."""
    import arviz as az

    label = posterior.diagnostics.worst
    values, labels = diagnosed(posterior.model, posterior.run)
    draws = values[labels.index(label)].reshape(posterior.chains, -1)
    chains = xr.Dataset({"value": (("chain", "draw"), draws[:CHAINS_SHOWN, :MOST_DRAWS])})
    chains = chains.assign_coords(chain=range(chains.sizes["chain"]))
    figure, axes = new_figure(size=(4.8, 2.5))
    az.plot_trace(
        xr.DataTree.from_dict({"posterior": chains}),
        plot_collection=_collection(axes, chains, aes={"alpha": ["chain"]}, alpha=[0.9, 0.65, 0.45, 0.3]),
        visuals={"trace": {"color": colour, "width": 0.7}, "title": False, "xlabel": False},
    )
    axes.set(title=f"{shorten(name, 18)}: {shorten(label, 38)}", xlabel="draw")
    found = posterior.diagnostics
    return Picture(
        figure,
        f"{chains.sizes['chain']} of {posterior.chains} chains, for the quantity that mixed worst. Chains "
        f"that agree cover the same horizontal band; here R-hat is at most {found.rhat:.3f}, and the bulk "
        f"ESS at least {found.ess_bulk:,.0f}.",
    )


def khat_picture(name: str, score: Any, colour: str) -> Picture | str:
    """`az.plot_khat` for the rows that have a k; of very many, for the highest."""
    import arviz as az

    k = np.zeros(0) if score.pareto_k is None else np.asarray(score.pareto_k)
    k = k[~np.isnan(k)]
    if not len(k) and score.method == "folds":
        return f"{name} was scored on folds, so its rows have no Pareto k."
    if not len(k):
        return f"The score of {name} needed no Pareto smoothing, as no row's importance weights vary much."
    high, is_infinite = int(np.sum(k > score.good_k)), np.isinf(k)
    k = np.where(is_infinite, max(1.0, k[~is_infinite].max(initial=0)), k)
    shown = xr.DataArray(k[np.sort(np.argsort(-k)[:MOST_ROWS])], dims="row", name="pareto_k")
    figure, axes = new_figure(size=(4.8, 2.5))
    az.plot_khat(
        SimpleNamespace(pareto_k=shown, good_k=score.good_k),
        plot_collection=_collection(axes, shown.to_dataset()),
        visuals={
            "khat": {"color": colour, "size": 12, "alpha": 0.7, "width": 0},
            "xlabel": False,
            "ylabel": False,
        },
    )
    axes.axhline(score.good_k, color=GREY, linestyle="--", linewidth=1)
    rows = (
        "rows whose weights were smoothed"
        if len(k) <= MOST_ROWS
        else f"the {MOST_ROWS:,} rows with the highest k"
    )
    axes.set(title=f"{shorten(name)}: Pareto k", xlabel=rows, ylabel="k")
    axes.locator_params(axis="x", integer=True)
    sentences = [
        f"Importance sampling is unreliable above the dashed line. Of {counted(len(k), 'row')} with a k, "
        f"{high or 'none'} {'are' if high > 1 else 'is'} above it.",
        *["Where no Pareto tail fits, k is infinite and is drawn at the top."] * bool(is_infinite.any()),
        *score.notes,
    ]
    return Picture(figure, " ".join(sentences))


def _collection(axes: Axes, data: xr.Dataset, **options: Any) -> Any:
    """ArviZ draws on these axes, and so makes no pyplot figure of its own."""
    from arviz import PlotCollection

    targets = {"figure": axes.figure, "plot": axes}
    viz = xr.DataTree(xr.Dataset({key: np.array(target, dtype=object) for key, target in targets.items()}))
    return PlotCollection(data, viz, backend="matplotlib", **options)
