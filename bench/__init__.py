"""Benchmarks of lowdim against other libraries. Run `python -m bench` in the repository root.

datasets/         inputs, built once and cached
implementations/  one adapter per task, which calls lowdim or a baseline
quality/          evaluators that score every library's result with the same code
harness/          worker processes, the result cache and the Markdown tables
cases/            the tables of docs/speed.md and docs/speed-shapes.md
"""
