"""Put intervals on a scikit-learn model that you already have.

python reports/sklearn_intervals.py
"""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayescompare as bc

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
yours = make_pipeline(StandardScaler(), Lasso(alpha=1.0)).fit(X, y)

print(bc.verify(yours, X, y))  # which prior the penalty is, and how near the fit came to its optimum

posterior = bc.sample(bc.from_sklearn(yours, X, y), X, y, seed=0)
print(posterior)
print(posterior.predict_interval(X.head()))
print("Wrote", bc.write_report(posterior, "sklearn-intervals.html"))
