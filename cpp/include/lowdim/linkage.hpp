#pragma once

#include <optional>
#include <vector>

#include "lowdim/neighbors.hpp"

namespace lowdim {

enum class Linkage { ward, single, complete, average };

struct LinkageOptions {
  Linkage linkage = Linkage::ward;
  /// Ward linkage requires the Euclidean metric, and treats precomputed distances as Euclidean.
  /// Only the upper triangle of a precomputed matrix is read, and it must be dense.
  Metric metric = Metric::euclidean;
  /// An edge list, with one pair of sample indices per row. If set, only clusters that an edge
  /// connects can merge.
  std::optional<MatrixView<std::int64_t>> connectivity;
};

struct LinkageResult {
  /// SciPy's format. Row i creates cluster n + i, and holds its two children, their distance and
  /// its size.
  Matrix<double> linkage_matrix;
  /// The number of connected components of `connectivity`. Each pair of components was connected at
  /// its closest samples.
  std::int64_t n_connected_components = 1;
};

/// Computes the exact dendrogram of agglomerative clustering.
/// @throws std::invalid_argument naming the invalid option or row.
LinkageResult linkage(const Table& x, const LinkageOptions& options = {},
                      const Context& context = {});

/// Cuts the dendrogram into exactly `n_clusters` clusters, labeled in order of their first samples.
std::vector<std::int64_t> cut(MatrixView<double> linkage_matrix, std::int64_t n_clusters);

/// The number of clusters that remain if no merge at `distance_threshold` or above is made.
std::int64_t clusters_below(MatrixView<double> linkage_matrix, double distance_threshold);

}  // namespace lowdim
