"""Speed beside other embedded stores, in one run: `python -m benchmarks.speed`."""
