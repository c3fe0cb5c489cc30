#pragma once

#include "base/arrays.hpp"

namespace lowdim {

/// The component count with the largest Bayesian evidence under probabilistic PCA (Minka, 2000,
/// "Automatic choice of dimensionality for PCA"). `eigenvalues` are all those of the scatter
/// matrix, in descending order. The count is at least 1, and otherwise leaves a dimension for the
/// noise.
size_t estimate_dimension(const std::vector<double>& eigenvalues, std::int64_t sample_count);

}  // namespace lowdim
