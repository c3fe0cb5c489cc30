#pragma once

#include "neighbors/common/candidate_list.hpp"

namespace lowdim {

/// Exact tiled search in the Poincaré ball. Its tiles use float64 coordinate differences, since
/// neighbors near the boundary are too close together for quantized codes or dot products.
class PoincareIndex final : public KnnIndex {
 public:
  PoincareIndex(const MetricSpace& space, ThreadPool& thread_pool);
  void search(const MetricSpace& queries, size_t k, const KnnResultHandler& handle_result,
              ThreadPool& thread_pool) const override;
  const std::vector<Index>& locality_order() const override { return order_; }

  /// Groups of `kPanel` nearby samples. The last group is padded with infinitely distant points.
  struct Groups {
    Panels<double> points;
    Matrix<Index> rows;
    /// For each group: the center and radius of its Euclidean bounding sphere, and its minimum
    /// weight.
    Matrix<double> bounds;
  };
  static constexpr size_t kMaxQueries = 64;

 private:
  void compute_bounding_sphere(size_t group, MatrixView<double> weighted);
  size_t find_nearest_group(const double* point) const;

  std::vector<Index> order_;
  Groups groups_;
};

/// Fills a candidate list for each row of `weighted`, whose indices are `queries`. The groups are
/// visited outward from `start_group`.
extern const Kernel<void(const PoincareIndex::Groups& groups, MatrixView<double> weighted,
                         const Index* queries, size_t start_group, CandidateList* lists,
                         Reranker& reranker)>
    scan_poincare_groups;

}  // namespace lowdim
