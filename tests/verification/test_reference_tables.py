"""A sample of the sweep that `python -m benchmarks verification` runs in full."""

import numpy as np
import pandas as pd
import pytest
from reference import reference_path
from scipy import optimize

import bayescompare as bc

# With a gap as a level of its own, a flat prior leaves these without a finite logistic fit.
SEPARABLE = [
    "breast_cancer_ljubljana",
    "ionosphere",
    "lenses",
    "lymphography",
    "promoters",
    "sonar",
    "voting",
]
OVERLAPPING = ["breast_cancer_wisconsin", "bupa", "pima"]
TARGETS = {"prostate": "lpsa", "saheart": "chd", "vowel": "y", "spam": "spam"}


def read(name):
    frame = pd.read_csv(reference_path(f"{'books' if name in TARGETS else 'uci'}/{name}.csv"), na_values="?")
    y = frame.pop(TARGETS.get(name, frame.columns[-1]))
    return frame.drop(columns=["id", "train", "is_train", "test"], errors="ignore"), y


def some_class_is_separable(problem):
    """By linear programming: a direction that is never wrong about one class, and somewhere right."""
    terms = np.column_stack([problem.design.matrix(problem.data.cells), np.ones(len(problem.data))])
    for label in range(len(problem.data.classes)):
        margins = terms * np.where(problem.data.y == label, 1, -1)[:, None]
        if optimize.linprog(-margins.sum(0), -margins, np.zeros(len(terms)), bounds=(-1, 1)).fun < -1e-6:
            return True
    return False


@pytest.mark.parametrize("name", SEPARABLE + OVERLAPPING)
def test_flat_prior_on_the_uci_tables(name):
    model, data = bc.LogisticRegression(bc.Flat()), read(name)
    assert some_class_is_separable(model.problem(*data)) == (name in SEPARABLE)
    assert bc.verify(model, *data).outcome == ("no finite optimum" if name in SEPARABLE else "equal")


@pytest.mark.parametrize(
    ("name", "model", "outcome"),
    [
        ("prostate", bc.LinearRegression("laplace", standardize=False), "equal"),
        ("prostate", bc.LinearRegression(bc.Flat()), "equal"),
        ("saheart", bc.LogisticRegression(bc.Elastic(4, 1), standardize=False), "equal"),
        ("vowel", bc.LogisticRegression(bc.Laplace(2)), "equal"),
        ("spam", bc.LogisticRegression(bc.Gaussian(0.5), standardize=False), "equal"),
        ("lymphography", bc.LogisticRegression(bc.Laplace(2)), "equal"),
        ("promoters", bc.NaiveBayes(smoothing=0), "equal"),
        ("voting", bc.NaiveBayes(), "equal"),
        ("ionosphere", bc.NaiveBayes("shared"), "equal"),
        ("ionosphere", bc.NaiveBayes(smoothing=0), "no finite optimum"),  # a1 is constant in one class
        ("ionosphere", bc.LinearRegression(bc.Flat()), "no unique optimum"),  # a2 is constant
    ],
)
def test_other_families_and_priors(name, model, outcome):
    X, y = read(name)
    if isinstance(model, bc.LinearRegression) and y.dtype.kind != "f":
        y = pd.factorize(y)[0]
    result = bc.verify(model, X, y)
    assert result.outcome == outcome, result.findings
