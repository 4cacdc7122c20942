"""One reader for each task, exported as `READER`."""
