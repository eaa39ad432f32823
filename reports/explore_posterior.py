"""Draw a posterior, look at it with ArviZ, and save it.

python reports/explore_posterior.py
"""

import arviz as az
from sklearn.datasets import load_breast_cancer

import bayescompare as bc

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X = X[["mean radius", "mean texture", "mean smoothness", "mean concavity"]]

posterior = bc.sample(bc.LogisticRegression(), X, y, seed=0)
print(posterior)
print(posterior.loo())

# posterior.idata is an ordinary ArviZ result, labelled with the table's own column names.
radius = posterior.idata.posterior["coef"].sel(feature="mean radius")
print("P(a larger radius lowers the odds) =", float((radius < 0).mean()))
az.plot_pair(posterior.idata, var_names=["coef"], backend="matplotlib").savefig("posterior-pairs.png")

posterior.save("posterior.nc")  # bc.load restores it
print("Wrote posterior-pairs.png, posterior.nc and", bc.write_report(posterior, "posterior.html"))
