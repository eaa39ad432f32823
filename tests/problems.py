"""Seeded tables for tests."""

import numpy as np
import pandas as pd

# Small cases with known answers: R is a line with no noise, and S is separable.
R = np.array([[-1.0], [-1], [1], [1]]), np.array([8.0, 8, 12, 12])
S = np.array([[-2.0], [-1], [1], [2]]), np.array([0, 0, 1, 1])


def numeric_table(rows, columns, classes=None, seed=0, correlation=0.5, raw=False):
    """X and y from a sparse linear or softmax truth. `raw` gives the columns units and origins."""
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.normal(size=(rows, columns))
    X += np.sqrt(correlation) * rng.normal(size=(rows, 1))
    scores = X[:, :5] @ rng.normal(scale=0.7, size=(min(columns, 5), classes or 1))
    y = (
        (scores + rng.gumbel(size=scores.shape)).argmax(1)
        if classes
        else scores[:, 0] + rng.normal(size=rows)
    )
    if raw:
        X = (X + rng.normal(scale=3, size=columns)) * 10 ** rng.uniform(-2, 2, columns)
    return X, y


def mixed_table(rows=120, classes=None, seed=0):
    """A frame with numbers, gaps, text and booleans; class labels are text."""
    rng = np.random.default_rng(seed)
    X, y = numeric_table(rows, 4, classes, seed, correlation=0.2)
    frame = pd.DataFrame(
        {
            "height": 170 + 10 * X[:, 0],
            "colour": np.array(["red", "green", "blue"])[np.digitize(X[:, 1], [-0.4, 0.4])],
            "income": np.where(rng.random(rows) < 0.25, np.nan, 3e4 + 5e3 * X[:, 2]),
            "smokes": X[:, 3] > 0,
        }
    )
    frame.loc[rng.random(rows) < 0.2, "colour"] = None
    return frame, pd.Series(np.array(list("abcdefgh"))[y] if classes else 50 + 4 * y, name="outcome")
