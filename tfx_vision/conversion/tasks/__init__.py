"""One converter for each task, exported as `CONVERTER`."""
