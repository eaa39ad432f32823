"""Runs in adelie's own environment, which needs an older NumPy: one JSON request a line."""

import json
import sys
import time

import adelie
import numpy as np

for line in sys.stdin:
    request = json.loads(line)
    with np.load(request["table"]) as table:
        X, y = table["X"], table["y"].astype(float)
    times = []
    while sum(times) < request["budget"]:
        start = time.perf_counter()
        state = adelie.grpnet(
            np.asfortranarray(X),
            adelie.glm.binomial(y) if request["classes"] else adelie.glm.gaussian(y),
            lmda_path=np.array(request["strengths"]) / len(y),
            tol=request["tol"],
            irls_tol=request["tol"],
            n_threads=request["threads"],
            early_exit=False,
            progress_bar=False,
        )
        times.append(time.perf_counter() - start)
    np.save(request["answer"], state.betas.toarray())
    print(min(times), flush=True)
