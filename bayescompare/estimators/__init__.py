"""The scikit-learn estimators, one family a file, each with the `Problem` that it poses."""
