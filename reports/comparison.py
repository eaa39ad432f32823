"""Rank the standard models on a table, and write the report.

python reports/comparison.py [FILE TARGET]
"""

import sys

from sklearn.datasets import load_breast_cancer

import bayescompare as bc

if len(sys.argv) > 1:
    path, target = sys.argv[1:]
    X, y = bc.read_table(path, target=target)
else:
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)

result = bc.compare(X, y, seed=0)
print(result)
print("Wrote", bc.write_report(result, "comparison.html"))
