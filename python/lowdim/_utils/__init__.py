"""Utilities that several subpackages share."""
