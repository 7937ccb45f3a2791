"""Whole processes, timed beside their peers. Run `python -m benchmarks --help`."""
