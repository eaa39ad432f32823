"""A fault anywhere between the user's table and the user's results must fail the certificate."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from problems import mixed_table

import bayescompare as bc
from bayescompare.cli import main
from bayescompare.data import class_summary, design, encoding
from bayescompare.data.class_summary import ClassSummary
from bayescompare.data.design import Design
from bayescompare.data.moments import moments
from bayescompare.estimators import naive_bayes_problem, regression_fit, regression_problem
from bayescompare.estimators.scales import Scales
from bayescompare.estimators.strengths import Strengths
from bayescompare.verification.checks import verify_problem

WEIGHTS = np.random.default_rng(0).integers(1, 5, 60) / 2
FAMILIES = {
    "linear": (bc.LinearRegression(bc.Gaussian(2), degree=2), None),
    "logistic": (bc.LogisticRegression(bc.Laplace(1), class_weight={"a": 3}), 2),
    "softmax": (bc.LogisticRegression(bc.Gaussian(1), class_weight="balanced"), 3),
    "bayes": (bc.NaiveBayes(class_weight="balanced"), 3),
}
REGRESSIONS, CLASSIFIERS = ["linear", "logistic", "softmax"], ["logistic", "softmax", "bayes"]


def changed(patch, owner, name, change):
    """Pass what a function returns through `change`."""
    real = getattr(owner, name)
    patch.setattr(owner, name, lambda *args, **kwargs: change(real(*args, **kwargs)))


def after(patch, owner, name, change):
    """Call `change` with a method's arguments once it has run."""
    real = getattr(owner, name)
    patch.setattr(owner, name, lambda *args, **kwargs: (real(*args, **kwargs), change(*args))[0])


def class_weight_ignored(patch):
    for module in (regression_fit, naive_bayes_problem):
        patch.setattr(module, "likelihood_weights", lambda data, _: data.weights)


def sample_weight_ignored(patch):
    real = regression_fit.likelihood_weights
    for module in (regression_fit, naive_bayes_problem):
        patch.setattr(module, "likelihood_weights", lambda data, by: real(replace(data, weights=None), by))


def standardised_without_weights(patch):
    for module in (design, class_summary):
        patch.setattr(module, "moments", lambda values, names, _, *rest: moments(values, names, None, *rest))


def scaled_by_three(patch):
    after(patch, Design, "__init__", lambda d, *_: vars(d).update(unit=d.unit * 3, spread=d.spread * 3))
    after(patch, ClassSummary, "__init__", lambda s, *_: vars(s).update(scale=s.scale / 3))


def wrongly_centred(patch):
    after(patch, Design, "__init__", lambda d, *_: vars(d).update(center=d.center + d.sd / 10))
    after(patch, ClassSummary, "__init__", lambda s, *_: vars(s).update(center=s.center + s.scale / 10))


def converted_twice_over(patch):
    changed(patch, Scales, "to_user", lambda values: values | {"coef": 2 * values["coef"]})
    changed(patch, ClassSummary, "for_every_column", lambda parts: (2 * parts[0], *parts[1:]))


def attributes_doubled(patch):
    def double(name):
        return lambda attributes: attributes | {name: 2 * attributes[name]}

    changed(patch, regression_problem.RegressionProblem, "fitted_attributes", double("coef_"))
    changed(patch, naive_bayes_problem.NaiveBayesProblem, "fitted_attributes", double("var_"))


def posterior_doubled(patch):
    for problem in (regression_problem.RegressionProblem, naive_bayes_problem.NaiveBayesProblem):
        changed(patch, problem, "report", lambda values: {name: 2 * v for name, v in values.items()})


def predict_wrong(patch):
    changed(patch, bc.LinearRegression, "predict", lambda means: means + 1e-6)
    for family in (bc.LogisticRegression, bc.NaiveBayes):
        changed(patch, family, "predict", lambda labels: np.roll(labels, 1))


def probabilities_wrong(patch):
    for family in (bc.LogisticRegression, bc.NaiveBayes):
        changed(patch, family, "predict_proba", lambda probabilities: probabilities ** (1 + 1e-6))


def strengths_doubled(patch):
    changed(patch, regression_fit, "per_term", lambda found: Strengths(2 * found.l1, 2 * found.l2))


def gaps_filled_with_zero(patch):
    patch.setattr(design, "Encoding", lambda schema, fill, *rest: encoding.Encoding(schema, 0 * fill, *rest))


def terms_mislabelled(patch):
    patch.setattr(Design, "terms", property(lambda self: self.encoding.terms[::-1]))


FAULTS = {
    class_weight_ignored: CLASSIFIERS,
    sample_weight_ignored: FAMILIES,
    standardised_without_weights: FAMILIES,
    scaled_by_three: FAMILIES,
    wrongly_centred: FAMILIES,
    converted_twice_over: FAMILIES,
    attributes_doubled: FAMILIES,
    posterior_doubled: ["logistic", "bayes"],
    predict_wrong: FAMILIES,
    probabilities_wrong: CLASSIFIERS,
    strengths_doubled: REGRESSIONS,
    gaps_filled_with_zero: ["logistic"],
    terms_mislabelled: ["logistic"],
}


def verified(family):
    """As `compare` and the command do it: from the problem alone."""
    model, classes = FAMILIES[family]
    return verify_problem(model.problem(*mixed_table(60, classes), WEIGHTS))


@pytest.mark.parametrize("family", FAMILIES)
def test_without_a_fault_the_certificate_says_what_is_shared(family):
    result = verified(family)
    assert result.outcome == "equal", result.findings
    assert "share only the table as it was read" in result.shared
    assert result.shared in result.findings and result.to_dict()["shared"] == result.shared


@pytest.mark.parametrize(("plant", "family"), [(f, family) for f in FAULTS for family in FAULTS[f]])
def test_a_planted_fault_is_caught(plant, family, monkeypatch):
    plant(monkeypatch)
    assert verified(family).outcome == "different"


@pytest.mark.parametrize("plant", [attributes_doubled, predict_wrong])
def test_a_planted_fault_is_caught_where_the_optimum_is_not_unique(plant, monkeypatch):
    X, y = mixed_table(60)
    model, X = bc.LinearRegression(bc.Flat(), degree=2), X.assign(again=X["height"])
    assert bc.verify(model, X, y).outcome == "no unique optimum"
    plant(monkeypatch)
    assert bc.verify(model, X, y).outcome == "different"


def test_compare_and_the_command_catch_a_planted_fault(monkeypatch, tmp_path):
    X, y = mixed_table(60)
    X.assign(y=y).to_csv(path := tmp_path / "table.csv", index=False)
    predict_wrong(monkeypatch)
    result = bc.compare(X, y, {"ridge": bc.LinearRegression()}, studies=False)
    assert not result.passed and result.verifications["ridge"].outcome == "different"
    run = CliRunner().invoke(main, ["verify", str(path), "--target", "y", "--model", "ridge", "--json"])
    assert run.exit_code == 1 and json.loads(run.stdout)["models"][0]["outcome"] == "different"


def test_the_page_says_that_a_chosen_strength_is_shared(tmp_path):
    result = bc.verify(bc.LinearRegression(), *mixed_table(60))
    assert "strength, which the solver" in bc.write_report(result, tmp_path / "page.html").read_text()


@pytest.mark.parametrize("seed", range(12))
def test_the_two_preparations_give_states_one_meaning(seed):
    """Saved draws, and those of NUTS, are in the PyMC model's variables and are read by the solver's side."""
    rng = np.random.default_rng(seed)
    X, y = mixed_table(60, seed=seed)
    X = X.assign(same=2.0, zero=0.0, one="level", shape=rng.choice(list("xyz"), 60), sign=[0.1, 0.7] * 30)
    prior = [bc.Flat(), "gaussian", bc.Gaussian(rng.integers(2, size=9))][seed % 3]
    settings = {"degree": 1 + 2 * (seed // 6), "fit_intercept": [True, False, "centred"][rng.integers(3)]}
    model = bc.LinearRegression(prior, bool(seed % 2), **settings)
    problem = model.problem(X, y, WEIGHTS if seed % 4 == 0 else None)
    inputs, matrix = problem.inputs, problem.design.matrix(problem.data.cells)
    assert inputs.labels["feature"] == problem.design.terms
    np.testing.assert_allclose(inputs.matrix(problem.data.cells), matrix, rtol=1e-9, atol=1e-9)
    state = {"weight": rng.normal(size=problem.terms), "offset": np.array(1.0), "sigma": np.array(1.0)}
    for name, value in problem.report(state).items():
        np.testing.assert_allclose(inputs.reported(state)[name], value, rtol=1e-9)


def test_the_square_of_two_equally_common_values_is_constant():
    X = np.array([0.1, 0.7] * 15)[:, None]
    y = X[:, 0] + np.random.default_rng(0).normal(size=30)
    model = bc.LinearRegression(bc.Gaussian(1), degree=2).fit(X, y)
    np.testing.assert_allclose(model.coef_, [bc.LinearRegression(bc.Gaussian(1)).fit(X, y).coef_[0], 0])
    assert bc.verify(model, X, y).outcome == "equal"
