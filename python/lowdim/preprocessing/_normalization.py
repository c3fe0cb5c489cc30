"""Library-size normalization of counts, as by scanpy's `normalize_total` and `log1p`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lowdim._utils.typing import Float64Array, FloatDType, Matrix, is_sparse


@dataclass(frozen=True)
class Normalization:
    """Maps each count to log(1 + count * target_sum / library size)."""

    target_sum: float

    @classmethod
    def from_library_sizes(cls, library_sizes: Float64Array) -> Self:
        """The target is the median of the nonzero sizes, of which there must be at least one."""
        return cls(float(np.median(library_sizes[library_sizes > 0])))

    def transform(self, counts: Matrix, library_sizes: Float64Array) -> Matrix:
        """Returns a new matrix, which is sparse if `counts` is. Zeros and NaN are unchanged."""
        dtype: FloatDType = np.dtype(np.float32 if counts.dtype == np.float32 else np.float64)
        factors = (self.target_sum / np.where(library_sizes > 0, library_sizes, 1)).astype(dtype)
        result: Matrix = counts.astype(dtype)
        if is_sparse(result):
            result.sum_duplicates()  # the logarithm is not additive
            values, factors = result.data, factors.repeat(np.diff(result.indptr))
        else:
            values, factors = result, factors[:, None]
        values *= factors
        np.log1p(values, out=values)
        return result
