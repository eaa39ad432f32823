import html
import logging
import re
import warnings

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytensor
import pytest
from pytensor.compile.mode import Mode
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayescompare as bc
from bayescompare.posterior.implied_weights import weight_pairs
from bayescompare.report import page, recipes
from bayescompare.report.colours import colours
from bayescompare.support.results import Result


class Plain(Result):
    title = "A & B"
    table = pd.DataFrame({"value": [1234.5678, np.nan]}, index=["first", "second"])
    findings = ("It holds.",)


def code_blocks(text):
    return [html.unescape(code) for code in re.findall(r"<pre><code>(.*?)</code></pre>", text, re.DOTALL)]


def log_density(model):
    rng = np.random.default_rng(0)
    point = {value: rng.normal(size=value.type.shape) for value in model.value_vars}
    with pytensor.config.change_flags(cxx=""):  # compiling would take far longer than one evaluation
        return model.logp().eval(point, mode=Mode("py", None))


@pytest.fixture(scope="module")
def binary_page(binary):
    return page.page(binary)


def test_the_page_has_every_part_and_a_sentence_under_each_figure(binary_page):
    assert re.findall(r"<h2>(.*?)</h2>", binary_page) == [
        "What drives the prediction",
        "Do the predictions hold up?",
        "Naive Bayes beside logistic regression",
        "Studies",
        "Verification",
        "Diagnostics",
        "Sensitivity to the prior",
        "The models",
        "The data",
        "Repeat this",
    ]
    drawings = [
        part for part in re.findall(r"<figure>.*?</figure>", binary_page, re.DOTALL) if "<svg" in part
    ]
    assert len(drawings) == 10
    assert all(re.search(r"<figcaption>[^<]{30,}</figcaption>", part) for part in drawings)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_the_pymc_code_runs_when_pasted_and_is_the_verified_model(task, binary, binary_page, regression):
    X, y, result = (None, None, binary) if task == "binary" else regression
    scripts = [
        code for code in code_blocks(binary_page if X is None else page.page(result)) if "pm.Model" in code
    ]
    for script, entry in zip(scripts, result.entries.values(), strict=True):
        assert "bayescompare.models" not in script
        names = {} if X is None else {"X": X, "y": y}
        exec(script, names)
        pasted, ours = log_density(names["model"]), log_density(entry.problem.to_pymc())
        assert np.isfinite(ours) and pasted == pytest.approx(ours, rel=1e-12)


def test_the_code_to_repeat_a_run_repeats_it(regression, tmp_path, monkeypatch):
    X, y, _ = regression
    models = {
        "theirs": make_pipeline(StandardScaler(), Ridge(3.0)),
        "ours": bc.LinearRegression(prior=bc.Laplace(2)),
    }
    first = bc.compare(X, y, models, seed=3, studies=False)
    monkeypatch.chdir(tmp_path)
    exec(recipes.repeat_code(first.prepared, first.arguments), names := {"X": X, "y": y})
    pd.testing.assert_frame_equal(names["result"].table, first.table)
    assert (tmp_path / "report.html").exists()


def test_effects_are_shown_in_the_user_s_units(regression):
    X, y, result = regression
    slope = np.linalg.lstsq(np.c_[X, np.ones(150)], y)[0][2]
    assert f'data-name="MAP">{slope:.3g}<'.replace(">-", ">−") in page.page(result)


def test_gnb2_s_weights_stand_beside_the_fitted_ones(binary):
    gnb1, gnb2, direct = (binary.posteriors[name] for name in ("gnb1", "gnb2", "logistic-l2"))
    assert weight_pairs(gnb1, direct) is None
    pairs, numbers = weight_pairs(gnb2, direct), binary.data.cells.numbers
    first, y = numbers[:, 0], binary.data.y
    means = np.array([first[y == label].mean() for label in (0, 1)])
    textbook = (means[1] - means[0]) / np.var(first - means[y])
    assert pairs.implied[1, 0] == pytest.approx(textbook * first.std(), rel=0.1)
    assert pairs.fitted[1, 0] == pytest.approx(direct.reported["coef"][:, 0].mean() * first.std(), rel=0.05)


def test_the_sentences_follow_the_data(regression):
    X, y, result = regression
    assert "so the model misses" in page.page(result)
    straight = bc.compare(X, y - X["dose"] ** 2, {"ridge": bc.LinearRegression()}, studies=False)
    assert "shows no clear pattern" in page.page(straight)


def test_text_stays_text_in_a_terminal_a_notebook_and_a_plot(binary, hostile, tmp_path):
    posterior = binary.posteriors["logistic-l2"]
    assert "[/red]" in repr(binary.verifications["logistic-l2"])
    assert "<script>" not in posterior._repr_html_() and "&lt;script&gt;" in posterior._repr_html_()
    figure = posterior.plot()
    assert set(hostile[1:]) <= {label.get_text() for label in figure.axes[0].get_yticklabels()}
    figure.savefig(tmp_path / "effects.png")  # "$a_$" is an error in TeX


def test_the_ranking_fits_a_narrow_terminal(binary, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = repr(binary).splitlines()
    assert max(map(len, lines)) <= 80
    for name, row in binary.brief.iterrows():
        assert [name, *row] in [line.split() for line in lines]


def test_a_wide_table_keeps_every_number_whole(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    wide = Plain()
    wide.table = pd.DataFrame([np.arange(100_000, 100_030)], index=["a long label " * 5]).add_prefix(
        "column "
    )
    assert re.findall(r"100,\d+", repr(wide)) == [f"100,{last:03}" for last in range(30)]


def test_drawing_leaves_no_trace(binary, tmp_path, capfd, caplog):
    import matplotlib.pyplot as plt

    settings, figures = mpl.rcParams.copy(), plt.get_fignums()
    with warnings.catch_warnings(record=True) as caught, caplog.at_level(logging.INFO):
        warnings.simplefilter("always")
        bc.write_report(binary, tmp_path / "report.html")
    assert (caught, caplog.records, capfd.readouterr().out) == ([], [], "")
    assert plt.get_fignums() == figures
    assert [key for key in settings if key != "backend" and settings[key] != mpl.rcParams[key]] == []


def test_posteriors_and_certificates_have_pages_and_plots(binary, regression):
    for result in (binary, regression[2]):
        for name, posterior in result.posteriors.items():
            assert "Every parameter" in page.page(posterior)
            assert "The two estimates" in page.page(result.verifications[name])
        assert [label.get_text() for label in result.plot().axes[0].get_yticklabels()] == list(result.entries)


def test_a_certificate_shows_its_checks_everywhere(binary):
    check = binary.verifications["gnb1"]
    for text in (repr(check), check._repr_html_(), page.page(check)):
        assert "The estimates agree" in text and "fails, as it" in text


def test_a_certificate_without_estimates_has_a_page():
    check = bc.verify(bc.LogisticRegression(prior=bc.Flat()), [[-2], [-1], [1], [2]], [0, 0, 1, 1])
    assert "no finite optimum" in page.page(check)


def test_any_result_has_a_page_with_its_parts():
    whole, part = Plain(), Plain()
    whole.parts, part.passed = [part], False
    text = page.page(whole)
    assert text.count("It holds.") == 2 and text.count("✗ failed") == 1
    assert "<h1>A &amp; B" in text and ">1,235<" in text and "nan" not in text
    with pytest.raises(ValueError, match="no figure"):
        whole.plot()


def test_an_interrupted_write_leaves_the_earlier_report(tmp_path):
    class Interrupted(Plain):
        @property
        def findings(self):
            raise KeyboardInterrupt

    path = bc.write_report(Plain(), tmp_path / "report.html")
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        bc.write_report(Interrupted(), path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_bad_arguments_are_refused(tmp_path):
    with pytest.raises(ValueError, match="no folder"):
        bc.write_report(Plain(), tmp_path / "absent" / "report.html")
    with pytest.raises(ValueError, match="report of a str"):
        bc.write_report("report.html", Plain())


def test_a_model_keeps_its_colour_and_shares_it_with_none():
    assert colours(["mine", "lasso"])["lasso"] == colours(["lasso", "ridge", "ols"])["lasso"]
    assert len(set(colours(["a", "ridge", "logistic-l2", "b", "gnb2", "c", "baseline"]).values())) == 7
