// The types that the symmetric eigensolvers share.
#pragma once

#include <functional>
#include <vector>

#include "base/arrays.hpp"

namespace lowdim {

/// The leading eigenpairs of a positive semidefinite matrix, in descending order of eigenvalue.
struct Eigenpairs {
  std::vector<double> values;
  /// One eigenvector per row.
  Matrix<double> vectors;
};

/// Returns the required eigenpair count, given the largest eigenvalues. It may exceed their number.
using EigenpairCountFunction = std::function<size_t(const std::vector<double>& values)>;

}  // namespace lowdim
