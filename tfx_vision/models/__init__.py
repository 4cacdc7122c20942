"""Small reference models, and the Trainer's `run_fn`."""
