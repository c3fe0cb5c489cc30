#pragma once

#include "manifold/common/sliced_ell_graph.hpp"
#include "manifold/umap/umap_backend.hpp"

namespace lowdim {

/// The kernels are compiled for these dimensions. The padding axes stay 0.
constexpr size_t kPaddedDims[] = {2, 4, 6, 10, 16, 32, 64, 100};

inline size_t get_padded_dims(size_t dims) {
  return *std::lower_bound(std::begin(kPaddedDims), std::end(kPaddedDims), dims);
}

/// What the kernels read during one iteration. Point i is vertex i of `edges`.
struct UmapFrame {
  const SlicedEllGraph& edges;
  SimilarityCurve curve;
  /// One row per point, with padded dimensions.
  const Matrix<float>& positions;
  /// Null, or the result of `compute_density_coefficients`.
  const Matrix<float>* density_coefficients;
};

/// Sets the attractive force on each point of a window, as a gradient of the loss.
extern const Kernel<void(const UmapFrame& frame, size_t window, SoaMatrix& gradients)>
    compute_umap_attraction;

/// Sets Σ q d² and Σ q over the edges of each point of a window.
extern const Kernel<void(const UmapFrame& frame, size_t window, SoaMatrix& radius_sums)>
    sum_embedded_radii;

struct NegativeSampling {
  /// The positions of randomly drawn points. A point's negative samples are a random run of them,
  /// so that a vector of points needs no gather.
  const SoaMatrix& pool;
  std::uint64_t seed;
};

struct AdamState {
  SoaMatrix positions;
  SoaMatrix first_moments;
  SoaMatrix second_moments;
  /// Each point's total edge weight.
  SoaMatrix degrees;
};

/// Adds the sampled repulsion to the `attraction` on `points`, and moves them. Also writes their
/// new positions to the rows of `next_positions`.
extern const Kernel<void(AdamState& state, Range points, const SoaMatrix& attraction,
                         const NegativeSampling& sampling, const UmapStep& step,
                         Matrix<float>& next_positions)>
    apply_umap_step;

}  // namespace lowdim
