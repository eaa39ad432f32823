"""ArviZ's own plots of convergence and of Pareto k, drawn small on our axes."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from bayescompare.posterior.result import Posterior
from bayescompare.posterior.runs import flattened, labels_of
from bayescompare.report.blocks import Picture, Table
from bayescompare.report.colours import GREY
from bayescompare.report.style import new_figure, shorten
from bayescompare.support.words import counted, number

SAMPLERS = {"exact": "exact draws", "hmc": "HMC", "nuts": "NUTS"}
CHAINS_SHOWN = 4
MOST_DRAWS = 300
MOST_ROWS = 1000


def diagnostics_table(posteriors: dict[str, Posterior], scores: dict[str, Any]) -> Table:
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
        if score is not None:
            exact = score.method == "exact"
            rows[name] |= {
                "leave-one-out": "exact" if exact else f"PSIS, {len(score.refitted):,} refitted",
                "Monte Carlo error": number(score.mcse, 2),
            }
    caption = "The worst value over all parameters. A run passes with R-hat under 1.01, both effective sample sizes (ESS) at least 400, and no divergence."
    return Table(pd.DataFrame.from_dict(rows, orient="index").rename_axis("model"), caption)


def trace_picture(name: str, posterior: Posterior, colour: str) -> Picture:
    """`az.plot_trace` for the parameter that mixed worst."""
    import arviz as az

    label = posterior.diagnostics.worst
    values = flattened(posterior.reported, posterior.count)
    draws = values[labels_of(posterior.problem).index(label)].reshape(posterior.chains, -1)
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
        f"{chains.sizes['chain']} of {posterior.chains} chains, for the parameter that mixed worst. Chains that agree "
        f"cover one level band; here R-hat is at most {found.rhat:.3f}, and the bulk ESS at least {found.ess_bulk:,.0f}.",
    )


def khat_picture(name: str, score: Any, colour: str) -> Picture:
    """`az.plot_khat`; of a tall table, for the rows with the highest k."""
    import arviz as az

    k = np.asarray(score.pareto_k)
    shown = xr.DataArray(k[np.sort(np.argsort(-k)[:MOST_ROWS])], dims="row", name="pareto_k")
    figure, axes = new_figure(size=(4.8, 2.5))
    az.plot_khat(
        SimpleNamespace(pareto_k=shown, good_k=score.good_k),
        plot_collection=_collection(axes, shown.to_dataset()),
        visuals={
            "khat": {"color": colour, "size": 7, "alpha": 0.6, "width": 0},
            "xlabel": False,
            "ylabel": False,
        },
    )
    axes.axhline(score.good_k, color=GREY, linestyle="--", linewidth=1)
    rows = "rows" if len(k) <= MOST_ROWS else f"the {MOST_ROWS:,} rows with the highest k"
    axes.set(title=f"{shorten(name)}: Pareto k", xlabel=rows, ylabel="k")
    high = int(np.sum(k > score.good_k))
    sentence = f"{counted(high, 'row')} over" if high else "No row is over"
    sentence += f" the limit of {score.good_k:.2g}, past which importance sampling is unreliable."
    if len(score.refitted):
        sentence += (
            f" The model was refitted without each of {counted(len(score.refitted), 'row')}, drawn at 0."
        )
    return Picture(figure, sentence)


def _collection(axes: Axes, data: xr.Dataset, **options: Any) -> Any:
    """ArviZ draws on these axes, and so makes no pyplot figure of its own."""
    from arviz import PlotCollection

    targets = {"figure": axes.figure, "plot": axes}
    viz = xr.DataTree(xr.Dataset({key: np.array(target, dtype=object) for key, target in targets.items()}))
    return PlotCollection(data, viz, backend="matplotlib", **options)
