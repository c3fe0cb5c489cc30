"""Feature scaling."""

from lowdim.preprocessing._scaler import StandardScaler

__all__ = ["StandardScaler"]
