import numpy as np
import pandas as pd
import pytest

from bayescompare.data.columns import make_dataset


@pytest.fixture(scope="session")
def target():
    """Makes the dataset of a target, as `compare` does."""

    def make(y, classify=False, **options):
        return make_dataset(pd.DataFrame({"x": np.arange(len(y))}), y, classify=classify, **options)

    return make


@pytest.fixture(scope="session")
def nearby_draws():
    """Makes draws around a model's initial point, for tests that need no posterior and so no compiling."""

    def make(model, count=5, spread=0.3):
        density = model.joint_density
        noise = np.random.default_rng(0).normal(0, spread, (count, len(density.start)))
        return density.states(density.start + noise)

    return make
