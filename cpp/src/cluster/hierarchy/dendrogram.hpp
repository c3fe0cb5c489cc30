#pragma once

#include <vector>

#include "graph/disjoint_set.hpp"

namespace lowdim {

/// A merge of the clusters that contain the items `first` and `second`.
struct Merge {
  Index first;
  Index second;
  double height;
};

/// Checks the column count, and that each row merges clusters that exist.
void check_linkage_matrix(MatrixView<double> tree);

/// Stable sort by ascending height.
void sort_by_height(std::vector<Merge>& merges);

/// Converts `merges` to SciPy's linkage matrix. Merges within one cluster are skipped.
Matrix<double> to_linkage_matrix(const std::vector<Merge>& merges, size_t sample_count);

}  // namespace lowdim
