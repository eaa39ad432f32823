"""A user's own PyMC or Bambi model as a `BayesianModel`. PyMC is imported only once there is such a model."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from bayescompare.support.quiet import quiet

if TYPE_CHECKING:
    from bayescompare.posterior.user_models.model import UserModel as UserModel


def is_pymc_model(candidate: Any) -> bool:
    """Whether this is a PyMC or Bambi model, alone or in a pair with the name of its observed variable."""
    if isinstance(candidate, tuple) and len(candidate) == 2 and isinstance(candidate[1], str):
        candidate = candidate[0]
    return any(is_model_of(library, candidate) for library in ("pymc", "bambi"))


def is_model_of(library: str, candidate: Any) -> bool:
    # No such object can exist unless the user has imported its library.
    return isinstance(candidate, getattr(sys.modules.get(library), "Model", ()))


@quiet()
def task_of(model: Any) -> str | None:
    """ "classification" or "regression", by the model's likelihood; None where the target should decide."""
    from bayescompare.posterior.user_models.source import read_source

    return read_source(model).task


def __getattr__(name: str) -> Any:
    if name != "UserModel":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with quiet():
        from bayescompare.posterior.user_models.model import UserModel

    return UserModel
