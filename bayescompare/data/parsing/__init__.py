"""From a file's bytes to typed columns: formats, the layout of a sheet, numbers, dates and labels."""
