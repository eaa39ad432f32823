"""Saving and loading. The files in `saved/` were written in format 1, and every release must open them."""

import json
import shutil
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from problems import mixed_table, numeric_table

import bayescompare as bc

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
        np.testing.assert_allclose(
            values.ravel(), posterior.idata.posterior[variable].values.ravel(), rtol=1e-9
        )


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
        file.attrs["bayescompare_format"] = 2
    with pytest.raises(ValueError, match=r"format 2.*Upgrade"):
        bc.load(saved)


def test_an_interrupted_save_leaves_the_earlier_file(saved, monkeypatch):
    posterior, whole = bc.load(saved), saved.read_bytes()

    def interrupted(tree, path, **options):
        Path(path).write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(xr.DataTree, "to_netcdf", interrupted)
    with pytest.raises(KeyboardInterrupt):
        posterior.save(saved)
    assert saved.read_bytes() == whole and list(saved.parent.iterdir()) == [saved]
    with pytest.raises(ValueError, match="no folder"):
        posterior.save(saved.parent / "absent" / "posterior.nc")
