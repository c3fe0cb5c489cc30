#pragma once

#include <vector>

#include "lowdim/umap.hpp"
#include "manifold/common/soa_matrix.hpp"
#include "neighbors/index/build_knn_graph.hpp"

namespace lowdim {

/// Records each sample's neighbors, from which densMAP needs the local radii of the input.
class NeighborDistances {
 public:
  NeighborDistances(size_t sample_count, size_t k)
      : indices_(make_filled_matrix(sample_count, k, kNone)), distances_(sample_count, k) {}

  void record(NeighborList neighbors);
  /// For each vertex, the logarithm of the weighted mean squared length of its edges, standardized.
  std::vector<float> compute_log_radii(const WeightedGraph& graph, Progress& progress) const;

 private:
  static constexpr Index kNone = ~Index{0};

  Matrix<Index> indices_;
  Matrix<double> distances_;
};

/// With q the similarity of an edge of length d, a vertex's squared radius in the embedding is
/// Σ q d² / Σ q. Given those two sums as the axes of `radius_sums`, sets two coefficients for each
/// vertex: the derivatives of `weight` times the correlation of the log radii, with respect to the
/// first sum and to the negated second.
void compute_density_coefficients(const SoaMatrix& radius_sums,
                                  const std::vector<float>& input_log_radii, double weight,
                                  double variance_shift, Matrix<float>& coefficients,
                                  ThreadPool& thread_pool);

}  // namespace lowdim
