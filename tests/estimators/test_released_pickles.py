"""Estimators that the release fitted and pickled open, and predict what it predicted."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
FOLDER = Path(__file__).parent / "released"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def released(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
def test_predicts_what_the_release_predicted(name):
    model, expected = released(name), EXPECTED[name]
    for each in (model, pickle.loads(pickle.dumps(model))):
        result = getattr(each, expected["method"])(pd.DataFrame(expected["rows"]))
        np.testing.assert_allclose(result, expected["result"], rtol=1e-10)


@pytest.mark.parametrize("name", EXPECTED)
def test_has_every_parameter_of_its_class(name):
    model = released(name)
    assert repr(clone(model)) == repr(model)


def test_knows_no_conventions_and_so_reads_text_as_the_release_did():
    model, rows = released("linear_degree_2"), pd.DataFrame(EXPECTED["linear_degree_2"]["rows"])
    assert model.schema_.reading is None
    as_text = rows.assign(dose=[f"{dose:.2f} mg".replace(".", ",") for dose in rows.dose])
    np.testing.assert_allclose(model.predict(as_text), EXPECTED["linear_degree_2"]["result"], rtol=1e-10)
