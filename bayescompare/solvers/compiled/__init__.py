"""Loops compiled by Numba, which is slow to import: only L1 fits, bootstrap fits and HMC load them."""
