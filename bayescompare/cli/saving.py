"""The folder of `compare --save`, which holds the posteriors of one run and never a mix of two."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayescompare.cli.inputs import check_output
from bayescompare.support.errors import InputError
from bayescompare.support.files import replacing_together

if TYPE_CHECKING:
    from bayescompare.comparison.result import Comparison

BEST = "best.nc"
# Files of format 1 do not say that a comparison wrote them, so they are known by these names.
_FORMAT_1_NAMES = {
    "best",
    "baseline",
    "ols",
    "ridge",
    "lasso",
    "logistic-l2",
    "logistic-l1",
    "gnb1",
    "gnb2",
    "nb",
}


def check_folder(folder: Path, file: str | None, out: str) -> None:
    if not folder.exists():
        if folder.resolve() == Path(out).resolve():
            raise InputError(f"--out and --save both name '{out}'. Choose another name for one.")
        check_output(folder)
    elif not folder.is_dir():
        raise InputError(f"Cannot save in '{folder}': it is a file. Give --save a folder.")
    else:
        for path in {folder / BEST, *(path for path in folder.glob("*.nc") if path.stem in _FORMAT_1_NAMES)}:
            check_output(path, file)


def check_names(names: Iterable[str]) -> None:
    """Each model's name becomes that of a file, which may be on a disk that ignores letter case."""
    taken = {"best"}
    for name in names:
        if not re.fullmatch(r"\w[\w .+()-]{0,99}", name) or name.casefold() in taken:
            raise InputError(
                f"--save cannot name a file after the model {name!r}. Use letters, digits, spaces and "
                "hyphens, and a name other than 'best' that differs from the others in more than letter case."
            )
        taken.add(name.casefold())


def save_comparison(result: Comparison, folder: Path, with_rows: bool) -> list[str]:
    """Write each built-in model's posterior, and return their names. An earlier run's files are removed."""
    from bayescompare.posterior.storage import netcdf_bytes

    folder.mkdir(exist_ok=True)
    saved = [
        name for name, entry in result.entries.items() if entry.problem and not entry.problem.preprocessing
    ]
    posteriors = {f"{name}.nc": result.posteriors[name] for name in saved}
    if result.best in saved:
        posteriors[BEST] = result.posteriors[result.best]
    earlier = [path for path in folder.glob("*.nc") if path.name in posteriors or _is_from_a_run(path)]
    with replacing_together(earlier) as write:
        for name, posterior in posteriors.items():
            write(folder / name, netcdf_bytes(posterior, with_rows, comparison_file=name))
    return saved


def _is_from_a_run(path: Path) -> bool:
    """A file that its owner saved from Python, or renamed to keep, is not."""
    from bayescompare.posterior.storage import file_attributes

    attributes = file_attributes(path)
    if attributes.get("bayescompare_format") != 1:
        return attributes.get("bayescompare_comparison_file") == path.name
    baseline = file_attributes(path.with_name("baseline.nc"))  # which every run writes
    return path.stem in _FORMAT_1_NAMES and _run_of(attributes) == _run_of(baseline)


def _run_of(attributes: dict[str, Any]) -> list[Any]:
    """What the files of one run have in common."""
    model = json.loads(attributes.get("bayescompare_model", "{}"))
    return [attributes.get("bayescompare_format"), *map(model.get, ("target", "classes", "seed"))]
