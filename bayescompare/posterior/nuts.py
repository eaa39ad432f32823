"""NUTS on the PyMC model, through nutpie. It shares no mathematics with the other samplers."""

from collections.abc import Generator
from typing import Any

import numpy as np

from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.estimators.problem import Problem
from bayescompare.posterior.runs import Run
from bayescompare.support.progress import progress
from bayescompare.support.shared import pytensor_lock

_CHAINS = 4
_TUNE = 800
_STATS = {"diverging": "diverging", "energy": "energy", "lp": "logp", "acceptance_rate": "mean_tree_accept"}


def nuts_runs(problem: BayesianModel, count: int, rng: np.random.Generator) -> Generator[Run, int]:
    """Send a larger count for another run; after divergences, it takes smaller steps."""
    assert isinstance(problem, Problem)
    with progress("Compiling the PyMC model"), pytensor_lock:
        import nutpie

        model = problem.to_pymc()
        # A conjugate model's mode can lie on the edge of its support, where no chain can start.
        exact = problem.closed_form.draws(rng, 1) if problem.closed_form else None
        start = problem.mode if exact is None else {name: values[0] for name, values in exact.items()}
        free = {variable.name for variable in model.free_RVs}
        compiled = nutpie.compile_pymc_model(
            model, var_names=list(start), initial_points={name: start[name] for name in free & set(start)}
        )
    # The low-rank metric is the quicker on tall tables, and far slower on wide ones.
    adaptation = "low_rank" if len(problem.data) > 2 * compiled.n_dim and compiled.n_dim <= 300 else "diag"
    rejection = 0.15
    discarded: tuple[int, ...] = ()
    while True:
        length = -(-count // _CHAINS)
        seed = int(rng.integers(2**31))
        trace = _sample(compiled, length, seed=seed, adaptation=adaptation, target_accept=1 - rejection)
        draws = {name: trace.posterior[name].values.reshape(-1, *np.shape(start[name])) for name in start}
        stats = {ours: trace.sample_stats[theirs].values for ours, theirs in _STATS.items()}
        run = Run("nuts", _CHAINS, _CHAINS * length, draws, stats, discarded)
        count = yield run
        discarded += (run.divergences,)
        if run.divergences:
            rejection /= 5


def _sample(compiled: Any, length: int, **settings: Any) -> Any:
    import nutpie

    with progress("Sampling with NUTS", total=_CHAINS * (_TUNE + length)) as task:

        def note(chains: list[Any]) -> None:
            task.done = sum(chain.finished_draws for chain in chains)

        # A blocking call would answer Ctrl-C by returning half a run.
        sampler = nutpie.sample(
            compiled,
            draws=length,
            tune=_TUNE,
            chains=_CHAINS,
            save_warmup=False,
            progress_bar=False,
            progress_callback=note,
            blocking=False,
            **settings,
        )
        try:
            return sampler.wait()
        except KeyboardInterrupt:
            sampler.cancel()
            raise
