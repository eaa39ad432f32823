"""Penalised likelihood and Bayesian models side by side: verified, sampled and compared."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that `import bayescompare` is instant.
_PUBLIC = {
    "priors": ["Elastic", "Flat", "Gaussian", "Laplace"],
    "support.errors": [
        "ConvergenceError",
        "DataNote",
        "ImproperPosteriorError",
        "NoFiniteOptimumError",
        "NoUniqueOptimumError",
        "TooLargeError",
    ],
    "estimators.linear": ["LinearRegression"],
    "estimators.logistic": ["LogisticRegression"],
    "estimators.naive_bayes": ["NaiveBayes"],
    # data
    "data.example": ["example_table"],
    "data.reading": ["read_table"],
    "data.tables": ["prepare_table"],
    # posterior
    "posterior.sampling": ["sample"],
    "posterior.storage": ["load"],
    # verification
    "verification.checks": ["verify"],
    "verification.mode": ["find_map"],
    "verification.scikit_learn": ["from_sklearn"],
    "verification.translation": ["translate"],
    # studies
    "data.simulation": ["Simulation"],
    "studies.bias_variance": ["bias_variance"],
    "studies.complexity": ["bias_variance_sweep", "overfitting"],
    "studies.course": ["run_course"],
    "studies.curves": ["learning_curves"],
    "studies.error_estimates": ["estimate_error"],
    "studies.hoeffding": ["hoeffding_interval", "hoeffding_test_size"],
    "studies.information": ["mutual_information"],
    "studies.path": ["penalty_path"],
    "studies.selection": ["rank_features"],
    "studies.selection_curve": ["selection_curve"],
    "studies.selector": ["SelectFeatures"],
    "studies.surfaces": ["decision_surfaces"],
    # comparison and report
    "studies.comparison": ["compare"],
    "report.page": ["write_report"],
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'bayescompare' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"bayescompare.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
