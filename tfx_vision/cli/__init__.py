"""The `tfx-vision` command."""
