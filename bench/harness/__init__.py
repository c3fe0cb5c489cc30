"""Runs benchmark cases in worker processes, and formats their results."""
