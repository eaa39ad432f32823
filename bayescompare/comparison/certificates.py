"""Verifying the standard models on one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayescompare.data.dataset import Dataset
from bayescompare.estimators.standard import named_models
from bayescompare.estimators.strengths import CHOSEN
from bayescompare.support.errors import InputError, listing
from bayescompare.support.progress import track
from bayescompare.support.results import Result
from bayescompare.verification.certificate import Verification
from bayescompare.verification.checks import verify_problem


@dataclass(frozen=True, repr=False, eq=False)
class Certificates(Result):
    """Several models' verifications; with only one, it shows that one's estimates."""

    verifications: dict[str, Verification]
    left_out: dict[str, str]

    @property
    def parts(self) -> list[Verification]:
        return [] if self._only else list(self.verifications.values())

    @property
    def passed(self) -> bool:
        """As in a comparison, agreeing that there is no finite optimum is no failure."""
        return not any(verification.failed for verification in self.verifications.values())

    @property
    def title(self) -> str:
        return self._only.title if self._only else "The hand-written solvers against their PyMC models"

    @property
    def table(self) -> pd.DataFrame:
        if self._only:
            return self._only.table
        rows = [(name, str(v.outcome), v.max_abs_diff) for name, v in self.verifications.items()]
        columns = ["model", "outcome", "largest difference"]
        return pd.DataFrame(rows, columns=columns).set_index("model")

    @property
    def details(self) -> pd.DataFrame:
        return self._only.details if self._only else pd.DataFrame()

    @property
    def findings(self) -> list[str]:
        verdicts = [f"{name}: {v.findings[0]}" for name, v in self.verifications.items()]
        absent = [f"{name} was left out: {reason}" for name, reason in self.left_out.items()]
        # The longest statement covers the others: it adds the chosen strength.
        shared = max((v.shared for v in self.verifications.values()), key=len)
        return (self._only.findings if self._only else [*verdicts, shared]) + absent

    def to_dict(self) -> dict[str, Any]:
        models = [
            {**v.to_dict(), "name": name, "verified": v.passed} for name, v in self.verifications.items()
        ]
        return {"passed": self.passed, "models": models, "left_out": self.left_out}

    @property
    def _only(self) -> Verification | None:
        return next(iter(self.verifications.values())) if len(self.verifications) == 1 else None


def verify_standard_models(
    data: Dataset,
    names: Sequence[str] = (),
    *,
    penalty: float | None = None,
    standardize: bool = True,
    seed: int = 0,
) -> Certificates:
    """Verify the named models of `compare`, or all. `penalty` replaces the strength they would choose."""
    models = named_models(data, names)
    penalised = [model for model in models.values() if model.get_params().get("prior") in CHOSEN]
    if (penalty is not None or not standardize) and not penalised:
        raise InputError(f"There is no penalty to set in {listing(models)}; leave out --penalty and --raw.")
    for model in penalised:
        prior = model.prior if penalty is None else CHOSEN[model.prior](penalty)
        model.set_params(prior=prior, standardize=standardize)

    verifications, left_out = {}, {}
    for name, model in track(models.items(), "Verifying"):
        try:
            verifications[name] = verify_problem(model.problem_on(data), seed=seed)
        except InputError as reason:
            left_out[name] = str(reason)
    if not verifications:
        raise InputError(next(iter(left_out.values())))
    return Certificates(verifications, left_out)
