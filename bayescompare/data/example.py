"""A real table to try things on."""

from dataclasses import replace

import pandas as pd

from bayescompare.data.parsing.options import as_list
from bayescompare.data.tables import Names, Source, prepare_table

NAME = "scikit-learn's breast cancer data"


def example_table(
    *, features: Names = None, drop: Names = None, categorical: Names = None
) -> tuple[pd.DataFrame, pd.Series]:
    """The Wisconsin diagnostic breast cancer data (Wolberg, Street and Mangasarian), as `read_table` would.

    There are 569 tumours, 30 measurements of their cell nuclei, and a diagnosis: benign or malignant.
    """
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    y = data.target.map(dict(enumerate(data.target_names.tolist()))).rename("diagnosis")
    table = prepare_table(data.data, y, features=features, drop=drop, categorical=categorical)
    options = {"features": as_list(features), "drop": as_list(drop), "categorical": as_list(categorical)}
    return replace(table, source=Source(NAME, options, "example_table")).recorded(None, list(table.X.columns))
