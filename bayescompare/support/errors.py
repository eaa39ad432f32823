"""What bayescompare raises. Bad input is always an `InputError`; any other `ValueError` is a fault."""

from collections.abc import Iterable


class InputError(ValueError):
    """The data or an argument cannot be used. The message names the cause and the remedy."""


class NoFiniteOptimumError(InputError):
    """The objective keeps improving as some parameter runs off to infinity."""


class NoUniqueOptimumError(InputError):
    """Many parameter values share the best objective."""


class ImproperPosteriorError(InputError):
    """The posterior does not integrate to one, so it can be neither drawn from nor scored."""


class TooLargeError(InputError):
    """The job is past a stated size limit."""


class ConvergenceError(RuntimeError):
    """An optimiser or sampler stopped without meeting its conditions."""


class DataNote(UserWarning):
    """Something in the data was handled in a way that the user should know about."""


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote values for a message, cutting a long list short."""
    quoted = [repr(str(value)) for value in values]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
