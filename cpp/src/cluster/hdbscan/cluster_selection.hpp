#pragma once

#include "lowdim/hdbscan.hpp"

namespace lowdim {

void check_selection_options(const ClusterSelectionOptions& options);

/// The membership strength at `lambda` in a cluster that dies at `death_lambda`. Either may be
/// infinite, for duplicates.
inline double compute_probability(double lambda, double death_lambda) {
  return lambda >= death_lambda ? 1 : lambda / death_lambda;
}

}  // namespace lowdim
