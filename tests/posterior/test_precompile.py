import os
import subprocess
import sys

SCRIPT = """
import numpy as np, bayescompare as bc
from bayescompare.posterior.hmc.precompile import advance_chains, compile_hmc_during
calls = []
for _ in range(2):
    compile_hmc_during(lambda: calls.append(1))
X = np.random.default_rng(0).normal(size=(40, 2))
bc.sample(bc.LogisticRegression(), X, X[:, 0] ** 2 > X[:, 1])
print(len(calls), len(advance_chains.stats.cache_hits), len(advance_chains.stats.cache_misses))
"""


def test_what_the_second_process_compiles_is_what_sampling_uses(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    finished = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
    assert finished.stdout.split() == ["1", "1", "0"], finished.stderr
