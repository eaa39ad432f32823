"""Naive Bayes: GNB-1, GNB-2, counts, and both kinds of column in one model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logsumexp

from bayescompare.data.dataset import Cells
from bayescompare.data.encoding import Encoding
from bayescompare.data.moments import refuse_infinite
from bayescompare.data.targets import draw_classes
from bayescompare.estimators.base import Classifier, Estimator
from bayescompare.estimators.log_odds import LogOdds
from bayescompare.estimators.logistic import LogisticRegression
from bayescompare.estimators.naive_bayes_problem import NaiveBayesProblem
from bayescompare.solvers.joint import Joint
from bayescompare.solvers.losses import log_softmax, softmax
from bayescompare.support.arguments import require_count
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class NaiveBayes(Classifier, Estimator):
    """Naive Bayes: `p(x, y) = p(y) · Π p(x_i | y)`, Gaussian for numbers and categorical for levels.

    A missing cell or an unseen level is left out of the product, and so is a constant column.

    Parameters
    ----------
    variance : {"per_class", "shared"}, default "per_class"
        A variance for each class (GNB-1), or one that the classes share (GNB-2).
    smoothing : float, default 1
        The prior's pseudo-observations in each class: of every level, and with each numeric column's
        overall mean and variance. 0 gives the maximum-likelihood estimate.
    categorical : list, "all" or mapping, optional
        Names or positions of numeric columns that hold levels, or a mapping from a column to all its
        levels, seen or not.
    class_smoothing : float, optional
        The pseudo-observations of each class for `p(y)`. By default, `smoothing`.
    class_prior : array, optional
        Fixed probabilities of the sorted classes, in place of fitted ones.
    var_smoothing : float or array, default 0
        The share of the largest column variance that is added to every variance, as in scikit-learn; one
        number, or one for each numeric column. It makes predictions depend on units.
    class_weight : "balanced" or mapping from label to weight, optional
        Multiplies the weight of each class's rows.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The labels.
    class_prior_ : numpy.ndarray of shape (classes,)
        The probability of each class.
    theta_, var_ : numpy.ndarray of shape (classes, numeric columns)
        The means and the variances.
    level_probability_ : dict of numpy.ndarray
        For each categorical column, classes × levels. `schema_.levels` names the levels.

    Examples
    --------
    >>> import bayescompare as bc
    >>> model = bc.NaiveBayes("shared").fit([[1.0], [2.0], [5.0], [6.0]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[3.5]]).round(3).tolist()
    [[0.5, 0.5]]
    >>> model.as_logistic().predict([[2.0], [5.0]]).tolist()
    ['a', 'b']
    """

    _problem_type = NaiveBayesProblem
    class_prior_: Array
    theta_: Array
    var_: Array
    level_probability_: dict[str, Array]
    encoding_: Encoding
    _joint: Joint

    def __init__(
        self,
        variance: str = "per_class",
        smoothing: float = 1.0,
        *,
        categorical: Any = None,
        class_smoothing: float | None = None,
        class_prior: Any = None,
        var_smoothing: Any = 0.0,
        class_weight: Any = None,
    ) -> None:
        self.variance = variance
        self.smoothing = smoothing
        self.categorical = categorical
        self.class_smoothing = class_smoothing
        self.class_prior = class_prior
        self.var_smoothing = var_smoothing
        self.class_weight = class_weight

    def _log_joint(self, cells: Cells) -> Array:
        joint = self._joint.log_density(cells.numbers, cells.codes)
        if not np.isfinite(joint.sum()):
            refuse_infinite(cells.numbers, self.schema_.numeric)
        return joint

    def predict_joint_log_proba(self, X: Any) -> Array:
        """The joint log density `log p(x, y)` for each class.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.

        Returns
        -------
        numpy.ndarray of shape (rows, classes)
        """
        return self._log_joint(self._cells(X)).T

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, at the fitted parameters.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.

        Returns
        -------
        numpy.ndarray of shape (rows, classes)
            The columns are in the order of `classes_`.
        """
        return softmax(self._log_joint(self._cells(X))).T

    def predict_cells(self, cells: Cells) -> Array:
        return log_softmax(self._log_joint(cells)).T

    def score_samples(self, X: Any) -> Array:
        """The log density `log p(x)` of each row.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.

        Returns
        -------
        numpy.ndarray of shape (rows,)
        """
        return logsumexp(self.predict_joint_log_proba(X), axis=1)

    def sample(self, n: int = 1, seed: Any = None) -> tuple[Any, Array]:
        """Draw new rows from the fitted model.

        Parameters
        ----------
        n : int, default 1
            The number of rows.
        seed : int, optional
            The same seed gives the same rows.

        Returns
        -------
        X : pandas.DataFrame or numpy.ndarray
            A data frame, unless the model was fitted on a numeric array.
        y : numpy.ndarray
            The classes.
        """
        self._require_fitted()
        require_count("n", n, 0)
        rng, schema = np.random.default_rng(seed), self.schema_
        y = rng.choice(len(self.classes_), n, p=self.class_prior_)
        numbers = rng.normal(self.theta_[y], np.sqrt(self.var_[y]))
        if not schema.named and not schema.levels:
            return numbers, self.classes_[y]

        from bayescompare.data.frames import frame_of

        codes = np.array([draw_classes(rng, table[y]) for table in self.level_probability_.values()])
        return frame_of(Cells(numbers, codes.reshape(-1, n).T), schema), self.classes_[y]

    def _log_odds(self) -> LogOdds:
        self._require_fitted()
        return LogOdds(
            self.encoding_, self.class_prior_, self.theta_, self.var_, [*self.level_probability_.values()]
        )

    def quadratic_terms(self) -> pd.DataFrame:
        """What each numeric column x adds to the log-odds: `quadratic·x² + linear·x + constant`.

        Returns
        -------
        pandas.DataFrame
            With two classes these are the log-odds of `classes_[1]`; with more, each class's score less the
            mean score. Under a shared variance the quadratic terms are 0.
        """
        import pandas as pd

        odds, index = self._log_odds(), pd.Index(self.schema_.numeric, name="feature")
        if len(self.classes_) != 2:
            index = pd.MultiIndex.from_product([self.classes_, index], names=["class", "feature"])
        terms = {"quadratic": odds.quadratic, "linear": odds.linear, "constant": odds.constant}
        return pd.DataFrame({name: values.ravel() for name, values in terms.items()}, index=index)

    def as_logistic(self) -> LogisticRegression:
        """The logistic regression that gives the same probabilities, missing cells included.

        Returns
        -------
        LogisticRegression
            It is fitted.

        Raises
        ------
        InputError
            With a variance for each class, as the log-odds are then quadratic.
        """
        odds = self._log_odds()
        if self.variance != "shared" and self.var_.any():
            raise InputError(
                "With a variance per class (GNB-1) the x² terms do not cancel, so the log-odds are "
                "quadratic and have no logistic form. See quadratic_terms(), or use variance='shared'."
            )
        if len(self.classes_) < 2:
            raise InputError("With one class there are no odds to model; fit on two or more classes.")
        model = LogisticRegression(categorical=self.categorical)
        weights = dict(zip(("coef_", "intercept_", "_absent_coef"), odds.linear_part(), strict=True))
        model._copy_fit(self.schema_, self.classes_, weights | {"encoding_": self.encoding_})
        return model
