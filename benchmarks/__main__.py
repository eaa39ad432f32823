"""Time each feature beside its fastest peer: `python -m benchmarks [SUITE ...]`. Prints Markdown."""

import warnings
from collections import defaultdict
from importlib import import_module
from statistics import geometric_mean

import click

from benchmarks.harness import Row

SUITES = [
    "fits",
    "choosing",
    "predicting",
    "startup",
    "reading",
    "sampling",
    "counts",
    "own_models",
    "exploring",
    "studies",
    "resampling",
    "verification",
    "comparison",
]
LONG_SUITES = ["sampling_defaults"]  # run only when named


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def run(suite: str) -> None:
    print(f"\n## {suite}\n\n| work | case | peer | ours | theirs | ratio | note |\n{'|---' * 7}|")
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in import_module(f"benchmarks.{suite}").rows():
        groups[row.group].append(row)
        cells = row.group, row.case, row.peer, duration(row.ours), duration(row.theirs), f"{row.ratio:.1f}"
        print("|", " | ".join([*cells, row.note]), "|", flush=True)
    print()
    for group, rows in groups.items():
        summarise(group, rows)
        kinds = dict.fromkeys(row.kind for row in rows)
        for kind in kinds if 1 < len(kinds) <= len(rows) / 3 else ():
            summarise(f"{group}, {kind}", [row for row in rows if row.kind == kind])


def summarise(name: str, rows: list[Row]) -> None:
    worst, mean = min(rows, key=lambda row: row.ratio), geometric_mean(row.ratio for row in rows)
    print(f"- {name}: geometric mean {mean:.2f} over {len(rows)}; worst {worst.ratio:.2f} ({worst.case})")


@click.command(help=__doc__)
@click.argument("suites", nargs=-1, type=click.Choice(SUITES + LONG_SUITES))
def main(suites: tuple[str, ...]) -> None:
    warnings.simplefilter("ignore")  # peers warn at the loose tolerances that are tried first
    for suite in suites or SUITES:
        run(suite)


main()
