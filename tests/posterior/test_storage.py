"""Saving and loading. Every release must open the files in `saved/`, which are in format 1 and 2."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from problems import mixed_table, numeric_table

import bayescompare as bc
from bayescompare.posterior.migration import from_format_1
from bayescompare.report import page
from bayescompare.report.figures.drivers import find_drivers

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize(
    "model, classes",
    [
        (bc.LogisticRegression("laplace"), 3),
        (bc.LogisticRegression(class_weight="balanced"), 2),
        (bc.LinearRegression(degree=2), None),
        (bc.LinearRegression(bc.Elastic(1.0, 2.0), sigma=np.float32(2)), None),
        (bc.NaiveBayes("shared", class_prior=np.array([0.3, 0.7])), 2),
    ],
)
def test_a_posterior_comes_back_whole(tmp_path, model, classes):
    X, y = mixed_table(60, classes)
    X.index = [f"row {n}" for n in range(60)]
    before = bc.sample(model, X, y, seed=3, sample_weight=np.arange(60) % 3)
    before.add("log_prior")
    path = before.save(tmp_path / "posterior.nc")
    after = bc.load(path)
    assert az.from_netcdf(path).posterior.dataset.equals(before.idata.posterior.dataset)
    path.unlink()
    assert after.idata.identical(before.idata)
    assert after.diagnostics == before.diagnostics and after.findings == before.findings
    pd.testing.assert_frame_equal(after.summary(), before.summary())
    pd.testing.assert_frame_equal(after.predict_interval(X), before.predict_interval(X))
    xr.testing.assert_allclose(after.loo().elpd_i, before.loo().elpd_i)
    assert bc.load(after.save(tmp_path / "again.nc")).idata.identical(before.idata)


@pytest.mark.parametrize(
    "labels",
    [[False, True], [-1, 1], [1.0, 2.0], ["1", "2"], ["a/b", "=<$名>"], pd.to_datetime(["2020", "2021"])],
)
def test_labels_keep_their_type(tmp_path, labels):
    X, y = numeric_table(40, 2, 2)
    X, y = pd.DataFrame(X, columns=["a/b", "名 $"]), np.asarray(labels)[y]
    for model in bc.NaiveBayes(), bc.LogisticRegression(class_weight={y[0]: 2}):
        before = bc.sample(model, X, y)
        after = bc.load(before.save(tmp_path / "posterior.nc"))
        np.testing.assert_array_equal(after.predict(X), before.predict(X), strict=True)
        np.testing.assert_allclose(after.summary()["map"], before.summary()["map"])


@pytest.mark.parametrize("name", ["logistic", "linear", "naive_bayes"])
def test_files_of_format_1_still_open(name):
    expected = json.loads((SAVED / "expected.json").read_text())
    posterior, new = bc.load(SAVED / f"{name}.nc"), pd.DataFrame(expected["rows"])
    predict = posterior.predict if name == "linear" else posterior.predict_proba
    np.testing.assert_allclose(predict(new), expected[name], rtol=1e-9)
    for variable, values in posterior.reported.items():  # the stored states still mean what they meant
        stored = posterior.idata.posterior[variable].values
        np.testing.assert_allclose(values.ravel(), stored.ravel(), rtol=1e-9, atol=1e-12)


def test_a_file_of_format_1_shows_identified_weights_and_saves_again(tmp_path):
    before, posterior = (
        az.from_netcdf(SAVED / "logistic.nc").posterior["coef"],
        bc.load(SAVED / "logistic.nc"),
    )
    after = posterior.idata.posterior["coef"]
    assert np.abs(before.sum("class")).max() > 0.1 and np.abs(after.sum("class")).max() < 1e-12

    def contrast(coef):
        return coef.sel(feature=["colour=red", "colour=blue"]).diff("feature").diff("class")

    xr.testing.assert_allclose(contrast(before), contrast(after))
    again = bc.load(posterior.save(tmp_path / "again.nc"))
    assert again.idata.identical(posterior.idata)


@pytest.mark.parametrize("name", ["with_rows", "without_rows"])
def test_files_of_format_2_still_open(name):
    expected = json.loads((SAVED / "expected.json").read_text())
    for family in "logistic", "linear", "naive_bayes":
        posterior = bc.load(SAVED / "format_2" / f"{family}_{name}.nc")
        predict = posterior.predict if family == "linear" else posterior.predict_proba
        np.testing.assert_allclose(predict(pd.DataFrame(expected["rows"])), expected[family], rtol=1e-9)
        pd.testing.assert_frame_equal(
            posterior.summary(), bc.load(SAVED / f"{family}.nc").summary(), atol=1e-6
        )


@pytest.mark.parametrize(
    "model, classes, columns",
    [
        (bc.LogisticRegression("laplace", reference="b"), 3, slice(None)),
        (bc.LogisticRegression(class_weight="balanced"), 2, slice(1)),
        (bc.LinearRegression(degree=2), None, slice(None)),
        (bc.LinearRegression(bc.Flat(), sigma=2.0, fit_intercept=False), None, slice(1, 2)),
        (bc.LinearRegression(bc.Flat()), None, slice(0)),
        (bc.NaiveBayes("shared", var_smoothing=0.01, class_weight={"a": 2}), 3, slice(None)),
        (bc.NaiveBayes(), 2, slice(1, 2)),
        (bc.NaiveBayes(smoothing=0), 2, slice(0)),
    ],
)
def test_without_its_rows_a_posterior_says_the_same(tmp_path, model, classes, columns):
    X, y = mixed_table(61, classes)
    X["owner"] = np.arange(61) % 2
    X = X.iloc[:, columns].set_axis([f"patient {n}" for n in range(61)])
    before = bc.sample(model, X, y, sample_weight=1 + np.arange(61) % 3)
    before.add("log_likelihood", "posterior_predictive", "log_prior")
    path = before.save(tmp_path / "posterior.nc", rows=False)
    assert b"patient" not in path.read_bytes()
    assert not any(61 in group.sizes.values() for group in az.from_netcdf(path).subtree)
    for value in [*X.select_dtypes(float).stack().dropna(), *([] if classes else y)]:
        assert np.float64(value).tobytes() not in path.read_bytes()

    after = bc.load(bc.load(path).save(tmp_path / "again.nc"))
    assert before.has_rows and not after.has_rows and after.findings == before.findings
    for call in "summary", "effects", "prior_sensitivity":
        pd.testing.assert_frame_equal(getattr(after, call)(), getattr(before, call)())
    pd.testing.assert_frame_equal(after.predict_interval(X), before.predict_interval(X))
    assert "61 rows" in page.page(after)
    for ours, theirs in zip(*(find_drivers(post, 9).largest for post in (after, before)), strict=True):
        assert (ours.description, ours.rows, ours.mean) == (theirs.description, theirs.rows, theirs.mean)
    for call in after.loo, after.predictive_sample, lambda: after.add("log_likelihood"):
        with pytest.raises(bc.InputError, match=r"without its training rows.*--with-rows"):
            call()


@pytest.mark.parametrize("model", [bc.LogisticRegression(), bc.NaiveBayes()])
def test_the_classes_of_pandas_cut_are_saved(tmp_path, model):
    X, y = numeric_table(60, 2)
    before = bc.sample(model, X, pd.cut(y, 3))
    after = bc.load(before.save(tmp_path / "posterior.nc"))
    assert list(after.predict(X)) == list(before.predict(X)) and isinstance(after.classes_[0], pd.Interval)


@pytest.fixture
def saved(tmp_path):
    return Path(shutil.copy(SAVED / "logistic.nc", tmp_path))


@pytest.mark.parametrize(
    "group, name", [("posterior", "coef"), ("bayescompare_draws", "weight"), ("bayescompare_data", "y")]
)
def test_one_changed_number_is_noticed(saved, group, name):
    with h5py.File(saved, "r+") as file:
        file[group][name][0] += 1
    with pytest.raises(ValueError, match="damaged"):
        bc.load(saved)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "group, name", [("posterior", "feature"), ("posterior", "class"), ("observed_data", "row")]
)
def test_reversed_labels_are_noticed(saved, version, group, name):
    if version == 2:
        bc.load(saved).save(saved)
    with h5py.File(saved, "r+") as file:
        file[group][name][:] = file[group][name][:][::-1]
    with pytest.raises(ValueError, match="damaged"):
        bc.load(saved)


FULL_DISK = """
import resource, sys
import bayescompare as bc
posterior = bc.load(sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
try:
    posterior.save(sys.argv[1])
except OSError as error:
    print(error)
"""


def test_a_full_disk_is_an_error_and_costs_no_earlier_file(saved):
    pytest.importorskip("resource")
    whole = saved.read_bytes()
    finished = subprocess.run([sys.executable, "-B", "-c", FULL_DISK, saved], capture_output=True, text=True)
    assert finished.returncode == 0 and saved.name in finished.stdout, finished.stderr
    assert saved.read_bytes() == whole and list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("labels", [[np.nan, *range(59)], pd.to_datetime([None, *range(59)], unit="D")])
def test_a_missing_row_label_is_no_damage_in_format_1(labels):
    X, y = mixed_table(60)
    posterior = bc.sample(bc.LinearRegression(bc.Flat()), X.set_axis(labels), y)
    assert from_format_1(posterior)


def test_other_files_get_a_clear_error(saved):
    whole = saved.read_bytes()
    for content in whole[: len(whole) // 2], b"", b"a,b\n1,2\n":
        saved.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            bc.load(saved)
    xr.Dataset({"a": 1}).to_netcdf(saved, engine="h5netcdf")
    with pytest.raises(ValueError, match="not a saved posterior"):
        bc.load(saved)
    with pytest.raises(ValueError, match="no file"):
        bc.load(saved.with_name("absent.nc"))


def test_a_newer_format_asks_for_an_upgrade(saved):
    with h5py.File(saved, "r+") as file:
        file.attrs["bayescompare_format"] = 3
    with pytest.raises(ValueError, match=r"format 3.*Upgrade"):
        bc.load(saved)


def test_an_interrupted_save_leaves_the_earlier_file(saved, monkeypatch):
    posterior, whole = bc.load(saved), saved.read_bytes()

    def interrupted(path, content):
        path.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        posterior.save(saved)
    assert saved.read_bytes() == whole and list(saved.parent.iterdir()) == [saved]
    with pytest.raises(ValueError, match="no folder"):
        posterior.save(saved.parent / "absent" / "posterior.nc")
