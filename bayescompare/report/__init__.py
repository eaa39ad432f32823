"""Shows results in a terminal, a notebook, a plot and an HTML page. Computes none."""
