"""Scores every library's results with the same code, which uses neither lowdim nor an adapter."""
