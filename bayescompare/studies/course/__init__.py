"""The classic claims about these models, each with a figure and checks that can fail."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayescompare.studies.course import classifiers, errors, fitting
from bayescompare.studies.course.claim import Claim
from bayescompare.studies.refitting.resampling import run_seeded
from bayescompare.support.results import Result
from bayescompare.support.words import in_words

LESSONS = [
    fitting.optimisation,
    fitting.counting,
    classifiers.gnb2_is_logistic,
    classifiers.neither_learns_all,
    classifiers.naive_bayes_learns_sooner,
    errors.trade_off,
    errors.optimism,
    fitting.penalties_are_priors,
    errors.fewer_features,
]


@dataclass(frozen=True, eq=False, repr=False)
class Course(Result):
    claims: list[Claim]
    seed: int

    @property
    def passed(self) -> bool:
        return all(claim.passed for claim in self.claims)

    @property
    def parts(self) -> list[Claim]:
        return self.claims

    @property
    def title(self) -> str:
        return "The classic claims, checked"

    @property
    def table(self) -> pd.DataFrame:
        rows = [(claim.name, len(claim.checks), claim.passed) for claim in self.claims]
        index = pd.Index([claim.number for claim in self.claims], name="no.")
        return pd.DataFrame(rows, index=index, columns=["claim", "checks", "holds"])

    @property
    def findings(self) -> list[str]:
        failed = [
            f"Claim {claim.number} fails: {in_words(c.name for c in claim.checks if not c.passed)}."
            for claim in self.claims
            if not claim.passed
        ]
        count = sum(len(claim.checks) for claim in self.claims)
        return failed or [f"All {count} checks hold, on data simulated from seed {self.seed}."]

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON."""
        return {
            "passed": self.passed,
            "seed": self.seed,
            "claims": [claim.to_dict() for claim in self.claims],
        }


def run_course(seed: int = 0, n_jobs: int | None = None) -> Course:
    """Demonstrate each claim on simulated data. `write_report` makes one page of the result."""
    claims = run_seeded(lambda lesson, rng: lesson(rng), LESSONS, seed=seed, n_jobs=n_jobs, label="Claims")
    return Course(claims, seed)
