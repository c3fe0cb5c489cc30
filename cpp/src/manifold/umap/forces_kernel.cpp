#include "base/random.hpp"
#include "manifold/umap/forces.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/umap/forces_kernel.cpp"
#include <hwy/foreach_target.h>

#include "manifold/common/sliced_ell_graph-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

#include "manifold/umap/forces-lanes.hpp"

template <size_t kIndex = 0, class Function>
HWY_INLINE void dispatch_padded_dims(size_t dims, const Function& function) {
  if (dims == kPaddedDims[kIndex])
    return function(std::integral_constant<size_t, kPaddedDims[kIndex]>());
  if constexpr (kIndex + 1 < std::size(kPaddedDims))
    dispatch_padded_dims<kIndex + 1>(dims, function);
}

enum class EdgeTerm { attraction, attraction_and_density, radius };

/// A `Geometry` for `sum_edges`.
template <size_t kDims, EdgeTerm kTerm>
struct UmapEdges {
  struct Points {
    Floats axes[kDims];
    Floats density_coefficients[2];
  };
  static constexpr size_t kSumCount = kTerm == EdgeTerm::radius ? 2 : kDims;

  HWY_INLINE explicit UmapEdges(const UmapFrame& frame)
      : positions(frame.positions.data()),
        density_coefficients(frame.density_coefficients ? frame.density_coefficients->data()
                                                        : nullptr),
        compute_scale(frame.curve),
        b(frame.curve.b) {}

  HWY_INLINE Points gather(const Index* indices, int shift) const {
    const auto get_index = [=](size_t lane) { return size_t{indices[lane] >> shift}; };
    const auto get_offset = [=](size_t lane) { return kDims * get_index(lane); };
    Points points;
    for (size_t axis = 0; axis + 4 <= kDims; axis += 4)
      gather_segments<4>(positions + axis, get_offset, points.axes + axis);
    if constexpr (kDims % 4 != 0)
      gather_segments<2>(positions + kDims - 2, get_offset, points.axes + kDims - 2);
    if constexpr (kTerm == EdgeTerm::attraction_and_density) {
      gather_segments<2>(
          density_coefficients, [=](size_t lane) { return 2 * get_index(lane); },
          points.density_coefficients);
    }
    return points;
  }

  HWY_INLINE void add_attraction(const Points& point, const Points& neighbor, Floats weight,
                                 Floats* sums) const {
    Floats differences[kDims];
    Floats square = hn::Set(kF32, kMinSquaredDistance);
    for (size_t axis = 0; axis < kDims; ++axis) {
      differences[axis] = point.axes[axis] - neighbor.axes[axis];
      square = hn::MulAdd(differences[axis], differences[axis], square);
    }
    const Floats scale = compute_scale(square);
    const Floats slope = compute_attraction_slope(scale, square);
    if constexpr (kTerm == EdgeTerm::radius) {
      // The padding is self-loops.
      const Floats q =
          hn::IfThenElseZero(square > hn::Set(kF32, kMinSquaredDistance), scale * slope);
      sums[0] = hn::MulAdd(q, square, sums[0]);
      sums[1] += q;
    } else {
      Floats coefficient = weight * slope;
      if constexpr (kTerm == EdgeTerm::attraction_and_density) {
        // In d², q d² has the derivative q (1 - b (1 - q)), and -q has q b `slope`.
        const Floats q = scale * slope;
        const Floats first = point.density_coefficients[0] + neighbor.density_coefficients[0];
        const Floats second = point.density_coefficients[1] + neighbor.density_coefficients[1];
        const Floats limit = weight * hn::Set(kF32, kMaxForce / (2 * b)) * reciprocal_sqrt(square);
        coefficient -= hn::Clamp(q * (first * (q + hn::Set(kF32, 1 / b - 1)) + second * slope),
                                 hn::Neg(limit), limit);
      }
      for (size_t axis = 0; axis < kDims; ++axis)
        sums[axis] = hn::MulAdd(coefficient, differences[axis], sums[axis]);
    }
  }

  const float* positions;
  const float* density_coefficients;
  CurveScale compute_scale;
  float b;
};

void compute_umap_attraction(const UmapFrame& frame, size_t window, SoaMatrix& gradients) {
  // With fewer positions, nearly all gathers hit the L2 cache.
  const auto prefetched =
      frame.positions.size() > size_t{1} << 19 ? frame.positions.view() : MatrixView<float>{};
  dispatch_padded_dims(frame.positions.cols(), [&](auto dims) HWY_ATTR {
    if (frame.density_coefficients == nullptr)
      return sum_edges(frame.edges, window, UmapEdges<dims(), EdgeTerm::attraction>(frame),
                       gradients, prefetched);
    sum_edges(frame.edges, window, UmapEdges<dims(), EdgeTerm::attraction_and_density>(frame),
              gradients, prefetched);
  });
}

void sum_embedded_radii(const UmapFrame& frame, size_t window, SoaMatrix& radius_sums) {
  dispatch_padded_dims(frame.positions.cols(), [&](auto dims) HWY_ATTR {
    sum_edges(frame.edges, window, UmapEdges<dims(), EdgeTerm::radius>(frame), radius_sums);
  });
}

/// Sums the repulsion on a vector of points from the negative samples at `first` in the pool, in
/// units of 2 b times the strength.
template <size_t kDims>
HWY_INLINE void sum_sampled_repulsion(const Floats* position, const SoaMatrix& pool, size_t first,
                                      const UmapStep& step, Floats* sums) {
  const RepulsionCoefficient compute_coefficient(step);
  for (size_t axis = 0; axis < kDims; ++axis) sums[axis] = hn::Zero(kF32);
  for (size_t sample = first; sample < first + step.negative_count; ++sample) {
    Floats differences[kDims];
    Floats square = hn::Set(kF32, kRepulsionSoftening);
    for (size_t axis = 0; axis < kDims; ++axis) {
      differences[axis] = position[axis] - hn::LoadU(kF32, pool.axis(axis) + sample);
      square = hn::MulAdd(differences[axis], differences[axis], square);
    }
    const Floats coefficient = compute_coefficient(square);
    for (size_t axis = 0; axis < kDims; ++axis)
      sums[axis] = hn::MulAdd(coefficient, differences[axis], sums[axis]);
  }
}

template <size_t kDims>
HWY_NOINLINE void update_points(AdamState& state, Range points, const SoaMatrix& attraction,
                                const NegativeSampling& sampling, UmapStep step,
                                float* next_positions) {
  Random random(sampling.seed, points.begin);
  const size_t run_count = sampling.pool.size() - step.negative_count;
  for (size_t i = points.begin; i < points.end; i += kLanes) {
    const auto load = [i](const SoaMatrix& matrix, size_t axis)
                          HWY_ATTR { return hn::Load(kF32, matrix.axis(axis) + i); };
    Floats position[kDims];
    Floats gradient[kDims];
    for (size_t axis = 0; axis < kDims; ++axis) position[axis] = load(state.positions, axis);
    sum_sampled_repulsion<kDims>(position, sampling.pool, (random.bits() >> 32) * run_count >> 32,
                                 step, gradient);

    const Floats inverse_degree = hn::Set(kF32, 1) / load(state.degrees, 0);
    Floats squared_norm = hn::Zero(kF32);
    for (size_t axis = 0; axis < kDims; ++axis) {
      gradient[axis] = combine_forces(load(attraction, axis), inverse_degree, gradient[axis], step);
      squared_norm = hn::MulAdd(gradient[axis], gradient[axis], squared_norm);
    }
    Floats second_moment = load(state.second_moments, 0);
    const Floats step_size = update_second_moment(squared_norm, step, second_moment);
    hn::Store(second_moment, kF32, state.second_moments.axis(0) + i);
    for (size_t axis = 0; axis < kDims; ++axis) {
      Floats first_moment = load(state.first_moments, axis);
      const Floats moved =
          move_coordinate(position[axis], gradient[axis], step_size, step, first_moment);
      hn::Store(first_moment, kF32, state.first_moments.axis(axis) + i);
      hn::Store(moved, kF32, state.positions.axis(axis) + i);
    }
    if constexpr (kDims == 2) {
      hn::StoreInterleaved2(load(state.positions, 0), load(state.positions, 1), kF32,
                            next_positions + 2 * i);
    } else {
      for (size_t axis = 0; axis < kDims; ++axis) {
        for (size_t point = i; point < i + kLanes; ++point)
          next_positions[kDims * point + axis] = state.positions.axis(axis)[point];
      }
    }
  }
}

void apply_umap_step(AdamState& state, Range points, const SoaMatrix& attraction,
                     const NegativeSampling& sampling, const UmapStep& step,
                     Matrix<float>& next_positions) {
  dispatch_padded_dims(next_positions.cols(), [&](auto dims) HWY_ATTR {
    update_points<dims()>(state, points, attraction, sampling, step, next_positions.data());
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(compute_umap_attraction);
LOWDIM_KERNEL(sum_embedded_radii);
LOWDIM_KERNEL(apply_umap_step);
}  // namespace lowdim
#endif
