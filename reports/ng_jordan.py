"""Ng and Jordan's (2001) experiment: does naive Bayes win on few rows, and logistic regression on many?

    python reports/ng_jordan.py FOLDER [--rounds N]

Each CSV file in the folder has its classes in its last column. One report a table is written.
"""

import argparse
from pathlib import Path

import pandas as pd

import bayescompare as bc

MODELS = {
    "nb": bc.NaiveBayes(variance="shared"),
    # An unpenalised fit does not exist on a few separable rows; this prior is nearly flat.
    "logistic": bc.LogisticRegression(bc.Gaussian(sd=100.0)),
    "logistic-l2": bc.LogisticRegression(),
}

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", type=Path)
parser.add_argument("--rounds", type=int, default=100)
arguments = parser.parse_args()
if not (paths := sorted(arguments.folder.glob("*.csv"))):
    parser.error(f"there is no CSV file in {arguments.folder}")

summary = {}
for path in paths:
    X, y = bc.read_table(path, target=pd.read_csv(path, nrows=0).columns[-1], task="classification")
    curves = bc.learning_curves(MODELS, X, y, rounds=arguments.rounds, seed=0, n_jobs=-1)
    bc.write_report(curves, f"ng-jordan-{path.stem}.html")
    crossings = curves.crossings.query("clear and before == 'nb'").set_index("after")["rows"]
    ends = curves.table.iloc[[0, -1]]
    summary[path.stem] = ends.assign(
        **{f"{name} passes nb at": crossings.get(name) for name in list(MODELS)[1:]}
    )

print(pd.concat(summary).astype(float).round(3).to_string(na_rep=""))
