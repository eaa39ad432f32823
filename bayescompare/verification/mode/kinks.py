"""The kinks (non-differentiable points) of a log density, all rewritten in terms of `abs(z)`."""

from __future__ import annotations

from typing import Any

import pytensor.tensor as pt
from pytensor import scalar
from pytensor.graph.rewriting.basic import PatternNodeRewriter, node_rewriter
from pytensor.graph.traversal import ancestors, walk

from bayescompare.verification.mode.graph_analysis import real_sources
from bayescompare.verification.mode.graphs import applies


def absolute_values(graph: Any, inputs: list[Any]) -> list[Any]:
    """Each `abs` of a parameter that affects the result arithmetically, and not only through a condition."""
    absolutes = (variable for variable in walk([graph], real_sources) if applies(variable, scalar.Abs))
    return [variable for variable in absolutes if not set(inputs).isdisjoint(ancestors([variable]))]


@node_rewriter([pt.maximum, pt.minimum])
def _extremum(_: Any, node: Any) -> list[Any] | None:
    """Rewrite a maximum or a minimum so that its kink appears as an `abs`.

    `max(a, b)` is `(a + b + |a − b|)/2`, but that form loses the digits of the operand of smaller magnitude.
    So the value is selected as before, and an `abs` is added in a term that is always 0.
    """
    (first, second), result = node.inputs, node.outputs[0]
    if result.dtype != "float64":
        return None
    difference = pt.switch(
        pt.isinf(first) | pt.isinf(second), pt.switch(first > second, 1, -1), first - second
    )
    sign = 1 if node.op == pt.maximum else -1
    picked = pt.switch(
        pt.eq(difference, 0), (first + second) / 2, pt.switch(sign * difference > 0, first, second)
    )
    return [
        picked
        + sign
        * (
            pt.abs(difference)
            - pt.switch(pt.eq(difference, 0), 0, pt.switch(difference > 0, difference, -difference))
        )
        / 2
    ]


# The check loss of quantile regression, as `AsymmetricLaplace` writes it.
_check_loss = PatternNodeRewriter(
    (pt.mul, (pt.mul, (pt.mul, (pt.neg, "z"), "b"), (pt.sign, "z")), (pt.pow, "kappa", (pt.sign, "z"))),
    lambda _, __, found: _tilted(**found),
    allow_multiple_clients=True,
)


def _tilted(z: Any, b: Any, kappa: Any) -> Any:
    return -b * ((kappa + 1 / kappa) * pt.abs(z) + (kappa - 1 / kappa) * z) / 2


KINK_REWRITES = (_extremum, _check_loss)
