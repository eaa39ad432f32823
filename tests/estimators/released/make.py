"""Writes the fixtures in this folder. Run it with release 0.1.1 on the path, never with a later one."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import bayescompare as bc

HERE = Path(__file__).parent


def table(rng, rows):
    X = pd.DataFrame(
        {
            "size": rng.normal(10, 2, rows).round(2),
            "dose": rng.gamma(2, size=rows).round(2),
            "soil": rng.choice(["clay", "loam", "sand"], rows),
            "shaded": rng.random(rows) < 0.5,
            "sown": pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(0, 60, rows), unit="D"),
        }
    )
    signal = X["size"] - 10 - (X.dose - 2) ** 2 / 3 + (X.soil == "clay") + X.shaded
    X.loc[::7, "size"], X.loc[3::8, "soil"] = np.nan, None
    return X, signal + rng.normal(size=rows)


def main():
    rng = np.random.default_rng(0)
    (X, amount), (new, _) = table(rng, 80), table(rng, 8)
    label, every, numeric = np.where(amount > 0, "yes", "no"), list(X), ["size", "dose"]
    naive = bc.NaiveBayes(variance="shared").fit(X[numeric].fillna(10), label)
    fitted = {
        "logistic": (bc.LogisticRegression().fit(X, label), "predict_proba", every),
        "lasso_three_classes": (
            bc.LogisticRegression(bc.Laplace(1.0)).fit(X, np.digitize(amount, [-1, 1])),
            "predict_proba",
            every,
        ),
        "linear_degree_2": (bc.LinearRegression(degree=2).fit(X, amount), "predict", every),
        "naive_bayes": (bc.NaiveBayes().fit(X, label), "predict_proba", every),
        "as_logistic": (naive.as_logistic(), "predict_proba", numeric),
        "select_features": (bc.SelectFeatures(k=1).fit(X[numeric], amount), "transform", numeric),
    }
    new = new.assign(size=new["size"].fillna(9.5).mask(new.index == 1))
    expected = {}
    for name, (model, method, columns) in fitted.items():
        rows = new[columns].fillna(10) if columns is numeric else new
        (HERE / f"{name}.pickle").write_bytes(pickle.dumps(model))
        result = np.asarray(getattr(model, method)(rows)).tolist()
        cells = json.loads(rows.to_json(orient="records", date_format="iso"))
        expected[name] = {"method": method, "rows": cells, "result": result}
    (HERE / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
