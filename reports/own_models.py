"""Rank two PyMC models of your own beside the built-in ones.

python reports/own_models.py
"""

import pymc as pm
from sklearn.datasets import load_diabetes

import bayescompare as bc

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
columns = ((X - X.mean()) / X.std()).to_numpy()
standardised = (y - y.mean()) / y.std()  # compare recognises this, and scores in the units of y

with pm.Model(coords={"column": X.columns}) as student_t:
    weight = pm.Normal("weight", 0, 0.5, dims="column")
    mu = pm.Normal("intercept", 0, 1) + columns @ weight
    nu, sigma = pm.Gamma("nu", 2, 0.1), pm.HalfNormal("sigma", 1)
    pm.StudentT("y", nu=nu, mu=mu, sigma=sigma, observed=standardised)

with pm.Model(coords={"column": X.columns}) as horseshoe:
    overall, local = pm.HalfCauchy("overall", 0.1), pm.HalfCauchy("local", 1, dims="column")
    weight = pm.Normal("weight", 0, overall * local, dims="column")
    mu = pm.Normal("intercept", 0, 1) + columns @ weight
    pm.Normal("y", mu, pm.HalfNormal("sigma", 1), observed=standardised)

models = {
    "Student-t": student_t,
    "horseshoe": horseshoe,
    "ridge": bc.LinearRegression(prior="gaussian"),
    "lasso": bc.LinearRegression(prior="laplace"),
}
result = bc.compare(X, y, models=models, studies=False)
print(result)
print("Wrote", bc.write_report(result, "own-models.html"))
