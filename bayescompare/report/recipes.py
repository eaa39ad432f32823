"""Python that a reader can paste: a model's PyMC code, and the call that repeats a comparison."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

import bayescompare
from bayescompare.priors import Prior

if TYPE_CHECKING:
    from bayescompare.data.tables import Table
    from bayescompare.estimators.problem import Problem

_MODELS = "bayescompare.models"


def pymc_code(problem: Problem, data_lines: list[str]) -> str:
    """A script that builds the problem's PyMC model as `model`, after `data_lines` have made X and y."""
    imports, definitions = _builder_source(problem.pymc_builder)
    data, settled = problem.data, {} if problem.prior is None else {"prior": problem.prior}
    features = "X" if data.schema.names else "pd.DataFrame(index=range(len(y)))"
    positive = f", positive={expression(np.asarray(data.classes)[1])}" if data.class_count == 2 else ""
    if data.weights is not None and getattr(problem.estimator, "class_weight", None) is None:
        positive += ", sample_weight=sample_weight"
    if problem.preprocessing:
        data_lines = ["# X is what the pipeline's last step is given, and y is the target."]
    elif (exposure := getattr(problem.estimator, "exposure", None)) and data.schema.names == [exposure]:
        features = f"X[[{exposure!r}]]" if data.schema.named else f"X[:, [{exposure[1:]}]]"
    steps = [
        *data_lines,
        f"estimator = {_call(problem.estimator, settled)}",
        f"inputs = estimator.problem({features}, y{positive}).pymc_inputs()",
        f"model = {problem.pymc_builder.__name__}(**inputs)",
        "# idata = pm.sample(model=model)",
    ]
    header = sorted(
        {*imports, "import bayescompare as bc", *["import pandas as pd"] * features.startswith("pd.")},
        key=lambda line: (line[0] == "f", line),
    )
    return "\n\n\n".join(["\n".join(header), *definitions, "\n".join(steps)])


def reading_lines(prepared: Table, categorical: Any = None) -> list[str]:
    """Lines that leave X and y as they were modelled."""
    if prepared.source:
        return [prepared.source.code()]
    extra = "" if categorical is None else f", categorical={expression(categorical)}"
    return [
        "# X and y are what was given to bc.compare.",
        f"table = bc.prepare_table(X, y, task={prepared.task!r}{extra})",
        "X, y = table.X, table.y",
    ]


def repeat_code(prepared: Table, arguments: dict[str, Any]) -> str:
    models, reading = arguments.get("models"), [prepared.source.code()] if prepared.source else []
    texts = {}
    if not _can_be_written(models):
        models, texts = None, {"models": "models"}
        reading.append("# models is what was given to bc.compare.")
    options = "".join(f", {name}={texts.get(name) or expression(value)}" for name, value in arguments.items())
    modules = {type(m).__module__.split("._")[0] for m in _estimators_in(models)}
    imports = sorted(f"import {module}" for module in modules if not module.startswith("bayescompare"))
    steps = [*reading, f"result = bc.compare(X, y{options})", "bc.write_report(result, 'report.html')"]
    return "\n".join(["import bayescompare as bc", *imports, "", *steps])


def _can_be_written(value: Any) -> bool:
    """False for a PyMC model, a function, or an estimator that is neither ours nor scikit-learn's."""
    if hasattr(value, "get_params"):
        module = type(value).__module__
        is_known = module.startswith("sklearn.") or getattr(bayescompare, type(value).__name__, None) is type(
            value
        )
        return is_known and _can_be_written(_changed_settings(value))
    if isinstance(value, dict | list | tuple):
        return all(map(_can_be_written, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, Prior | str | int | float | np.generic | np.ndarray)


def _changed_settings(estimator: Any) -> dict[str, Any]:
    defaults = inspect.signature(type(estimator)).parameters
    settings = estimator.get_params(deep=False)
    return {name: value for name, value in settings.items() if value is not defaults[name].default}


def expression(value: Any) -> str:
    """Python for an argument, with this package imported as `bc`."""
    if isinstance(value, Prior):
        return f"bc.{value!r}"
    if hasattr(value, "get_params"):
        return _call(value, {})
    if isinstance(value, dict):
        return "{" + ", ".join(f"{expression(key)}: {expression(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(expression, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if hasattr(value, "tolist") and not isinstance(value, type):
        return expression(np.asarray(value).tolist())
    return f"float('{value}')" if isinstance(value, float) and not np.isfinite(value) else repr(value)


def _call(estimator: Any, settled: dict[str, Any]) -> str:
    kind = type(estimator)
    defaults = inspect.signature(kind).parameters
    given = {name: expression(value) for name, value in (estimator.get_params(deep=False) | settled).items()}
    changed = [f"{name}={text}" for name, text in given.items() if text != expression(defaults[name].default)]
    module = "bc" if kind.__module__.startswith("bayescompare") else kind.__module__.split("._")[0]
    return f"{module}.{kind.__name__}({', '.join(changed)})"


def _estimators_in(value: Any) -> list[Any]:
    if hasattr(value, "get_params"):
        return [value, *_estimators_in(value.get_params(deep=False))]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else []
    return [estimator for item in items for estimator in _estimators_in(item)]


@cache
def _builder_source(builder: Callable[..., Any]) -> tuple[list[str], list[str]]:
    """The imports, and the source of the builder followed by that of every helper that it reaches."""
    imports, sources = _read_module(builder.__module__)
    needed = [builder.__name__]
    for name in needed:
        used = [node.id for node in ast.walk(ast.parse(sources[name])) if isinstance(node, ast.Name)]
        needed += [helper for helper in dict.fromkeys(used) if helper in sources and helper not in needed]
    return imports, [sources[name] for name in needed]


def _read_module(name: str) -> tuple[list[str], dict[str, str]]:
    text = inspect.getsource(import_module(name))
    imports: list[str] = []
    sources: dict[str, str] = {}
    for node in ast.parse(text).body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(_MODELS):
            more_imports, more_sources = _read_module(node.module or "")
            imports, sources = imports + more_imports, sources | more_sources
        elif isinstance(node, ast.Import | ast.ImportFrom):
            imports.append(ast.unparse(node))
        elif isinstance(node, ast.FunctionDef):
            sources[node.name] = ast.get_source_segment(text, node) or ""
    return imports, sources
