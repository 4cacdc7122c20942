"""Dataflow's `--setup_file` needs this file. All metadata is in pyproject.toml."""

import setuptools

setuptools.setup()
