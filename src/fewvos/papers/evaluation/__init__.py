"""Scoring methods on the papers' benchmarks and on your own labelled data."""
