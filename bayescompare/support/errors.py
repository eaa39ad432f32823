"""The package's exceptions. Bad input always raises `InputError`; any other `ValueError` is a bug."""

from collections.abc import Iterable


class InputError(ValueError):
    """The data or an argument cannot be used. The message names the cause and the remedy.

    Examples
    --------
    >>> import bayescompare as bc
    >>> try:
    ...     bc.Gaussian(penalty=-1)
    ... except bc.InputError as error:
    ...     print(error)
    penalty=-1 is not valid; a penalty is finite and at least 0.
    """


class NoFiniteOptimumError(InputError):
    """The objective has no finite optimum, as when classes are separable and the prior is flat.

    Examples
    --------
    >>> import bayescompare as bc
    >>> bc.LogisticRegression(bc.Flat()).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    Traceback (most recent call last):
    bayescompare.support.errors.NoFiniteOptimumError: ...
    """


class NoUniqueOptimumError(InputError):
    """Many parameter values attain the optimum, as when columns are collinear and the prior is flat.

    Examples
    --------
    >>> import bayescompare as bc
    >>> bc.LinearRegression(bc.Flat()).fit([[0, 0], [1, 2], [2, 4], [3, 6]], [0, 2, 3, 7])
    Traceback (most recent call last):
    bayescompare.support.errors.NoUniqueOptimumError: ...
    """


class ImproperPosteriorError(InputError):
    """The posterior cannot be normalised, so it can be neither sampled nor scored.

    Examples
    --------
    Three rows are too few to estimate a line and its noise level under flat priors:

    >>> import bayescompare as bc
    >>> bc.sample(bc.LinearRegression(bc.Flat()), [[0], [1], [2]], [0.0, 2.5, 3.0])
    Traceback (most recent call last):
    bayescompare.support.errors.ImproperPosteriorError: ...
    """


class TooLargeError(InputError):
    """The job exceeds a documented size limit, or needs more memory than is available.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescompare as bc
    >>> bc.NaiveBayes().fit(np.arange(600.0)[:, None], np.arange(600))
    Traceback (most recent call last):
    bayescompare.support.errors.TooLargeError: y has 600 classes and the limit is 500. ...
    """


class ConvergenceError(RuntimeError):
    """An optimiser or a sampler stopped without converging.

    Examples
    --------
    >>> import bayescompare as bc
    >>> bc.LogisticRegression(bc.Gaussian(1.0), max_iter=1).fit(*bc.example_table())
    Traceback (most recent call last):
    bayescompare.support.errors.ConvergenceError: ...
    """


class DataNote(UserWarning):
    """A warning that something in the data was handled in a way that you should know about.

    Examples
    --------
    >>> import warnings
    >>> import pandas as pd
    >>> import bayescompare as bc
    >>> model = bc.NaiveBayes().fit(pd.DataFrame({"soil": ["clay", "sand"]}), ["wet", "dry"])
    >>> with warnings.catch_warnings(record=True, action="always", category=bc.DataNote) as notes:
    ...     _ = model.predict(pd.DataFrame({"soil": ["peat"]}))
    >>> print(notes[0].message)
    Column 'soil' has levels not seen in training ('peat'); it is left out there.
    """


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote values for a message, cutting a long list short."""
    quoted = [repr(str(value)) for value in values]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
