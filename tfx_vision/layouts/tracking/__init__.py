"""Layouts of tracking sequences. An item is a sequence, and a worker reads its annotations."""
