"""On a first run the L1 solver and HMC each take seconds to compile, so a second process does one of them."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bayescompare.estimators.logistic import LogisticRegression
from bayescompare.posterior.hmc.trajectories import advance_chains
from bayescompare.posterior.hmc.whitening import Whitening
from bayescompare.priors import Gaussian


def compile_hmc_during(work: Callable[[], object]) -> None:
    """If Numba has a cache without HMC in it, put HMC there while `work` runs. Otherwise do neither."""
    folder = advance_chains.stats.cache_path
    if folder is None or any(Path(folder).glob(f"*.{advance_chains.__name__}-*.nbi")):
        return
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    # Should it fail, HMC is compiled here when it is needed.
    with subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=environment) as process:
        try:
            work()
        except BaseException:
            process.kill()
            raise


if __name__ == "__main__":
    density = LogisticRegression(Gaussian(1)).problem(np.eye(2), [0, 1]).density()
    assert density is not None
    Whitening.at_mode(density).evaluate(np.zeros((1, len(density.mode))))
