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
    """The nine classic claims, each with its checks. `run_course` returns it.

    Attributes
    ----------
    claims : list of Claim
        The claims, in order.
    seed : int
        The seed from which the data were simulated.

    Examples
    --------
    `run_course` takes several seconds, so this example builds a course of one claim:

    >>> import numpy as np
    >>> from bayescompare.studies.course import LESSONS, Course
    >>> Course([LESSONS[0](np.random.default_rng(0))], seed=0).findings
    ['All 4 checks hold, on data simulated from seed 0.']
    """

    claims: list[Claim]
    seed: int

    @property
    def passed(self) -> bool:
        """Whether every check of every claim holds."""
        return all(claim.passed for claim in self.claims)

    @property
    def parts(self) -> list[Claim]:
        """The claims, each of which gets a section in the report."""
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
        """Give the outcome as plain values, ready for `json.dumps`.

        Returns
        -------
        dict
            The keys "passed", "seed" and "claims", the last with each claim's `to_dict()`.
        """
        return {
            "passed": self.passed,
            "seed": self.seed,
            "claims": [claim.to_dict() for claim in self.claims],
        }


def run_course(seed: int = 0, n_jobs: int | None = None) -> Course:
    """Demonstrate nine classic claims about regression and naive Bayes on simulated data.

    Each claim has figures and computed checks that can fail. `write_report` makes one page of them all.

    Parameters
    ----------
    seed : int, default 0
        Fixes the simulated data.
    n_jobs : int, optional
        The number of joblib workers; -1 uses every core.

    Returns
    -------
    Course
        The claims, and whether their checks `passed`.

    Examples
    --------
    >>> import bayescompare as bc
    >>> course = bc.run_course()
    >>> course.passed, len(course.claims)
    (True, 9)
    """
    claims = run_seeded(lambda lesson, rng: lesson(rng), LESSONS, seed=seed, n_jobs=n_jobs, label="Claims")
    return Course(claims, seed)
