"""One Keras model for each task, exported as `MODEL`."""
