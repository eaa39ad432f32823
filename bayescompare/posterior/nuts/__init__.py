"""The general route, for any PyMC model: NUTS through nutpie, with refits that need no compiling."""
