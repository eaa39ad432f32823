"""Reading tables, typing and encoding columns, and simulations."""
