#pragma once

#include "base/arrays.hpp"

namespace lowdim {

/// Orthonormalizes row `row` of `rows`, which has `cols` columns, against rows [`first`, `row`).
/// Returns its norm after orthogonalization. If that vanishes, returns 0 and substitutes a random
/// orthonormal vector.
double orthonormalize_row(double* rows, size_t cols, size_t first, size_t row);

}  // namespace lowdim
