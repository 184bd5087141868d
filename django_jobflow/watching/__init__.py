"""Reading runs: the `Run` object, its snapshot, who may see it, and who hears of changes."""
