#pragma once

#include "manifold/common/sliced_ell_graph.hpp"

namespace lowdim {

/// An embedding's coordinates interleaved in pairs, (x, y) and then (z, 0), so that one load
/// fetches a pair.
class PairedPositions {
 public:
  PairedPositions(size_t count, size_t dims)
      : dims_(dims),
        planes_(make_filled_matrix(ceil_div(dims, 2), 2 * round_up(count, kMaxLanes), 0.0F)) {}

  size_t dims() const { return dims_; }
  float* plane(size_t index) { return planes_.row(index); }
  const float* plane(size_t index) const { return planes_.row(index); }

 private:
  size_t dims_;
  Matrix<float> planes_;
};

/// Sets each point's force in a window to Σ w q (y_i - y_j) over its edges.
extern const Kernel<void(const SlicedEllGraph& edges, size_t window,
                         const PairedPositions& positions, SoaMatrix& forces)>
    compute_attraction;

/// Σ w log(w / q) over all the edges of `points`.
extern const Kernel<double(const WeightedGraph& affinities, Range points,
                           const PairedPositions& positions, float dof)>
    compute_edge_divergence;

}  // namespace lowdim
