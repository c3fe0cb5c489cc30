"""Type checks and coercion of parameters and input data."""
