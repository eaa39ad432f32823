"""Bringing a posterior that was saved in an earlier format up to date."""

import numpy as np
import pandas as pd

from bayescompare.posterior.identified import identified
from bayescompare.posterior.inference_data import as_coordinate, row_labels
from bayescompare.posterior.result import Posterior


def from_format_1(posterior: Posterior) -> bool:
    """Centre the weights in `idata`. Returns False if its labels, which had no checksum, are damaged."""
    problem, idata = posterior.problem, posterior.idata
    if not _is_as_drawn(posterior):  # its owner changed it before saving, so it stays as they left it
        return True
    expected = {dim: as_coordinate(labels) for dim, labels in problem.coords.items()}
    expected["row"] = row_labels(problem.data)
    for group in idata.children.values():
        for dim, labels in expected.items():
            is_whole = group.sizes.get(dim) == len(labels)
            if is_whole and not pd.Index(group.dataset[dim].values).equals(pd.Index(labels)):
                return False
    for name in {"posterior", "prior"} & set(idata.children):
        dataset = idata[name].to_dataset()
        centred = identified(problem, {variable: dataset[variable].values for variable in problem.dims})
        idata[name] = dataset.assign({key: dataset[key].copy(data=values) for key, values in centred.items()})
    return True


def _is_as_drawn(posterior: Posterior) -> bool:
    stored = posterior.idata["posterior"].dataset
    return all(
        name in stored
        and stored[name].size == values.size
        and np.allclose(stored[name].values.ravel(), values.ravel(), atol=1e-9 * np.abs(values).max())
        for name, values in posterior.problem.report(posterior.draws).items()
    )
