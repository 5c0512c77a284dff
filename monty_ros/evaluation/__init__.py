"""Benchmarks and scoring: the only code that sees ground truth."""
