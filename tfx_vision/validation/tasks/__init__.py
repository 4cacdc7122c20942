"""For each task: its own `CHECKS`, and `panels`, which draws one example."""
