"""The likelihoods of the regressions, one a file. Other modules use them only through `base.Likelihood`."""
