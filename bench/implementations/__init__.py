"""Adapters, one per task: `adapter(library, X, seed, **options)` runs the task in that library.

Libraries are imported inside the adapters, so a worker process loads only the one that it times.
"""
