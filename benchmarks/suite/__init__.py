"""The benchmark suite behind `make bench`. `benchmarks/run.py` is its command."""
