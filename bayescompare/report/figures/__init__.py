"""Each module here registers the figure and the sections of some result types; see `report.hooks`."""
