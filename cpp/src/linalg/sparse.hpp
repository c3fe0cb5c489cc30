// Products of one sparse row and a float64 panel.
#pragma once

#include "matrix/table.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// Sets `out`, of one panel's width, to the dot product of the sparse row with each point of
/// `panel`.
extern const Kernel<void(const SparseRows& x, Range entries, const double* panel, double* out)>
    gather_sparse;

/// Adds value * `weights`, of one panel's width, to each stored column's item of `panel`.
extern const Kernel<void(const SparseRows& x, Range entries, const double* weights, double* panel)>
    scatter_sparse;

}  // namespace lowdim
