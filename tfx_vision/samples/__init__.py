"""Generated data for the demo, the tests and the benchmarks, so that nothing is downloaded."""
