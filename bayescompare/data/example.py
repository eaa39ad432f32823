"""The example table."""

from dataclasses import replace

import pandas as pd

from bayescompare.data.parsing.options import as_list
from bayescompare.data.tables import Names, Source, prepare_table

NAME = "scikit-learn's breast cancer data"


def example_table(
    *, features: Names = None, drop: Names = None, categorical: Names = None
) -> tuple[pd.DataFrame, pd.Series]:
    """Load the Wisconsin diagnostic breast cancer data (Wolberg, Street and Mangasarian).

    The data come with scikit-learn. The command line uses them when it is given no file.

    Parameters
    ----------
    features : str or list of str, optional
        Use these columns and no others.
    drop : str or list of str, optional
        Leave these columns out.
    categorical : str or list of str, optional
        Use these columns as labels.

    Returns
    -------
    X : pandas.DataFrame
        Up to 30 measurements of the cell nuclei of 569 tumours, as `read_table` would return them.
    y : pandas.Series
        The diagnosis: "benign" or "malignant".

    Examples
    --------
    >>> import bayescompare as bc
    >>> X, y = bc.example_table()
    >>> X.shape, y.value_counts().to_dict()
    ((569, 30), {'benign': 357, 'malignant': 212})
    """
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    y = data.target.map(dict(enumerate(data.target_names.tolist()))).rename("diagnosis")
    table = prepare_table(data.data, y, features=features, drop=drop, categorical=categorical)
    options = {"features": as_list(features), "drop": as_list(drop), "categorical": as_list(categorical)}
    return replace(table, source=Source(NAME, options, "example_table")).recorded(None, list(table.X.columns))
