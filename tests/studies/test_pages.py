"""The course, the studies' pages, and the scripts in reports/."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import bayescompare as bc
from bayescompare.studies.course import Course, classifiers, errors, fitting
from bayescompare.studies.course.claim import Check

SCRIPTS = Path(__file__).parents[2] / "reports"


def test_the_course_holds_and_makes_one_page(tmp_path):
    course = bc.run_course(seed=11)
    assert [claim.number for claim in course.claims if claim.passed] == list(range(1, 10)), course.findings
    assert json.loads(json.dumps(course.to_dict(), allow_nan=False))["passed"]
    page = bc.write_report(course, tmp_path / "course.html").read_text()
    assert page.count("<svg") >= sum(len(claim.panels) for claim in course.claims)


@pytest.mark.parametrize(
    ("module", "name", "fault", "lesson"),
    [
        (classifiers, "GNB1", bc.NaiveBayes("shared"), classifiers.neither_learns_all),
        (classifiers, "LOGISTIC", bc.LogisticRegression(bc.Gaussian(1e5)), classifiers.gnb2_is_logistic),
        (errors, "OLS", bc.LinearRegression(bc.Gaussian(1e4)), errors.fewer_features),
        (fitting, "Flat", lambda: bc.Gaussian(1.0), fitting.optimisation),
        (fitting, "Gaussian", lambda penalty: bc.Gaussian(penalty / 2), fitting.penalties_are_priors),
    ],
)
def test_a_planted_fault_fails_its_claim(monkeypatch, module, name, fault, lesson):
    monkeypatch.setattr(module, name, fault)
    course = Course([lesson(np.random.default_rng(0))], 0)
    assert not course.passed and "fails" in course.findings[0]


def test_a_check_that_is_not_a_number_fails():
    assert not Check("", np.nan, "<", 1).passed and not Check("", np.nan, ">", 1).passed


NAME = "<script>$a$"
MODEL = bc.NaiveBayes()
STUDIES = {
    "curves": lambda X, y: bc.learning_curves({NAME: MODEL}, X, y, sizes=3, rounds=2),
    "ranking": lambda X, y: bc.rank_features(X, y, method="iterative"),
    "selection": lambda X, y: bc.selection_curve(X, y, model=MODEL),
    "path": lambda X, y: bc.penalty_path(bc.LogisticRegression(bc.Laplace(1.0)), X, y),
    "surfaces": lambda X, y: bc.decision_surfaces(X, y, columns=[NAME, "day"], draws=0),
    "fitted surfaces": lambda X, y: bc.decision_surfaces(X[[NAME, "size"]], X["size"] ** 2, draws=0),
    "parts": lambda X, y: bc.bias_variance(MODEL, X, y, rounds=10),
    "estimates": lambda X, y: bc.estimate_error(MODEL, X, y, rounds=4),
    "sweep": lambda X, y: bc.bias_variance_sweep(
        MODEL, X, y, parameter="variance", values=["shared", "per_class"], rounds=10
    ),
    "overfitting": lambda X, y: bc.overfitting(
        MODEL, X, y, parameter="smoothing", values=[0.01, 1, 100], rounds=1
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("study", STUDIES)
def test_each_study_renders_an_awkward_table(tmp_path, study):
    rng, y = np.random.default_rng(0), np.array([NAME, "_b", "猫"] * 20)
    X = pd.DataFrame({NAME: np.roll(y, 1), "size": rng.random(60), "gaps": [1, np.nan, 3, 4] * 15})
    result = STUDIES[study](X.assign(day=pd.date_range("2020-01-01", periods=60, freq="W")), y)
    page = bc.write_report(result, tmp_path / "study.html").read_text()
    assert "<svg" in page and "<script" not in page and result.title in repr(result)


@pytest.mark.parametrize("script", sorted(SCRIPTS.glob("*.py")), ids=lambda path: path.stem)
def test_each_script_writes_its_report(tmp_path, monkeypatch, script):
    monkeypatch.chdir(tmp_path)
    load_iris(as_frame=True).frame.to_csv("iris.csv", index=False)
    arguments = {"ng_jordan": [".", "--rounds", "3"], "comparison": ["iris.csv", "target"]}
    monkeypatch.setattr(sys, "argv", [script.name, *arguments.get(script.stem, [])])
    runpy.run_path(str(script), run_name="__main__")
    assert "<svg" in next(tmp_path.glob("*.html")).read_text()
