"""Compiling where neither the installation nor the home directory can be written to, or the disk is full."""

import os
import subprocess
import sys

import pytest

# No user, not even root, can write below a file. Numba is also told to look nowhere but in the home.
LOCKED = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator"}
UNSET = "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "PYTENSOR_FLAGS", "PYTENSORRC"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps caches outside HOME")


def run(script, tmp_path, **settings):
    (tmp_path / "file").touch()
    (tmp_path / "temporary").mkdir()
    environment = {name: value for name, value in os.environ.items() if name not in UNSET} | LOCKED | settings
    environment |= {"HOME": str(tmp_path / "file" / "home"), "TMPDIR": str(tmp_path / "temporary")}
    finished = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert not list((tmp_path / "temporary").iterdir())
    return finished.stdout.split()


WITHOUT_A_CACHE = """
import os, numpy as np, bayescompare as bc
from bayescompare.posterior.hmc.precompile import advance_chains, compile_hmc_during
from bayescompare.solvers import lasso, proximal_newton
from bayescompare.solvers.compiled.gather import gather
compile_hmc_during(lambda: print("nothing can be handed over"))
out = np.empty((1, 2))
gather(np.eye(2), np.array([1]), np.ones(2), np.full(2, 3.0), out, 2)
X = np.random.default_rng(0).normal(size=(20, 2))
passed = bc.verify(bc.LinearRegression(bc.Gaussian(1)), X, X[:, 0] ** 2).passed
import pytensor
assert pytensor.config.compiledir.is_relative_to(os.environ["TMPDIR"])
print(advance_chains.stats.cache_path, *out[0], passed, "PYTENSORRC" in os.environ)
"""


def test_loops_compile_and_pymc_runs_without_a_cache(tmp_path):
    assert run(WITHOUT_A_CACHE, tmp_path) == ["None", "-3.0", "0.0", "True", "False"]


CHOSEN = """
from bayescompare.support.quiet import quiet
with quiet():
    import pytensor
print(pytensor.config.base_compiledir)
"""


def test_a_compile_directory_that_the_user_chose_is_kept(tmp_path):
    (tmp_path / "settings").write_text(f"[global]\nbase_compiledir = {tmp_path / 'chosen'}\n")
    assert run(CHOSEN, tmp_path, PYTENSORRC=str(tmp_path / "settings")) == [str(tmp_path / "chosen")]


FULL_DISK = """
import resource, numpy as np
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
from bayescompare.solvers.compiled.gather import gather
out = np.empty((1, 2))
gather(np.eye(2), np.array([1]), np.ones(2), np.full(2, 3.0), out, 2)
print(*out[0])
"""


def test_loops_compile_on_a_full_disk(tmp_path):
    settings = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    assert run(FULL_DISK, tmp_path, **settings, NUMBA_CACHE_LOCATOR_CLASSES="") == ["-3.0", "0.0"]
