#include "manifold/repulsion/fft_grid.hpp"

#include "base/random.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/repulsion/fft_grid_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

#include "manifold/repulsion/spline-lanes.hpp"

constexpr size_t kBatchSize = 256;

template <size_t kDims>
class FftRepulsion final : public Repulsion {
 public:
  explicit FftRepulsion(float dof) : dof_(dof) {}

  double evaluate(const SoaMatrix& positions, const BoundingBox& box, SoaMatrix& forces,
                  ThreadPool& thread_pool) override {
    const InterpolationGrid grid(box, kDims, dof_);
    if (values_.size() < grid.size()) values_ = Matrix<float>(2 * grid.size());
    // Each node sums its charges in point order, so the result does not depend on `band_count`.
    const size_t band_count = std::min(thread_pool.size(), grid.shape[0] / 8);
    band_buffers_.resize(thread_pool.size());
    const std::vector<size_t> boundaries = compute_band_boundaries(grid, positions, band_count);
    thread_pool.parallel_for(band_count, [&](size_t band, size_t) HWY_ATTR {
      spread_charges(grid, positions, {boundaries[band], boundaries[band + 1]},
                     band_buffers_[band]);
    });
    convolver_->convolve(grid, values_.data(), thread_pool);
    const double potential = thread_pool.parallel_sum(
        positions.size(), 4 * kBatchSize, [&](Range range, size_t) HWY_ATTR {
          return interpolate_forces(grid, positions, range, forces);
        });
    return grid.get_normalization(potential, positions.size());
  }

 private:
  static size_t get_stride(const InterpolationGrid& grid, size_t axis) {
    return axis == 0 ? grid.shape[1] * grid.shape[2] : axis == 1 ? grid.shape[2] : 1;
  }

  /// Splits axis 0 into bands with approximately equal point counts.
  static std::vector<size_t> compute_band_boundaries(const InterpolationGrid& grid,
                                                     const SoaMatrix& positions,
                                                     size_t band_count) {
    std::vector<size_t> boundaries(band_count + 1);
    std::vector<float> sample(std::min<size_t>(positions.size(), 64 * band_count));
    for (size_t i = 0; i < sample.size(); ++i)
      sample[i] = positions.axis(0)[draw_stratified_index(i, sample.size(), positions.size())];
    std::sort(sample.begin(), sample.end());
    for (size_t band = 1; band < band_count; ++band) {
      boundaries[band] = static_cast<size_t>(
          (sample[band * sample.size() / band_count] - grid.origin[0]) / grid.cell_size +
          InterpolationGrid::kOriginNode + 1);
    }
    boundaries[band_count] = grid.shape[0];
    return boundaries;
  }

  /// Sets the charges of a band of nodes. `padded` is scratch space for the band and its halo.
  HWY_NOINLINE void spread_charges(const InterpolationGrid& grid, const SoaMatrix& positions,
                                   Range band, std::vector<float>& padded) {
    const size_t halo = (kTaps - 1) * get_stride(grid, 0);
    const size_t size = band.size() * get_stride(grid, 0);
    padded.assign(size + 2 * halo, 0.0F);
    const auto shift = static_cast<std::int32_t>(halo) -
                       static_cast<std::int32_t>(band.begin * get_stride(grid, 0));
    const Floats low = hn::Set(kF32, static_cast<float>(band.begin) - 2);
    const Floats high = hn::Set(kF32, static_cast<float>(band.end) + 1);

    HWY_ALIGN float selected[kDims][kBatchSize + 2 * kLanes] = {};
    size_t count = 0;
    for (size_t i = 0; i < positions.size(); i += kLanes) {
      const Floats node =
          Spline::to_node_coordinate(grid, 0, hn::Load(kF32, positions.axis(0) + i));
      const auto overlaps_band = hn::And(hn::And(hn::Ge(node, low), hn::Lt(node, high)),
                                         hn::FirstN(kF32, positions.size() - i));
      LOWDIM_UNROLL
      for (size_t axis = 0; axis < kDims; ++axis)
        store_compressed(hn::Load(kF32, positions.axis(axis) + i), overlaps_band, kF32,
                         selected[axis] + count);
      count += hn::CountTrue(kF32, overlaps_band);
      if (count >= kBatchSize || i + kLanes >= positions.size())
        deposit_charges(grid, selected, std::exchange(count, 0), shift, padded.data());
    }
    std::copy_n(padded.data() + halo, size, values_.data() + band.begin * get_stride(grid, 0));
  }

  HWY_NOINLINE static void deposit_charges(const InterpolationGrid& grid,
                                           const float (*points)[kBatchSize + 2 * kLanes],
                                           size_t count, std::int32_t shift, float* charges) {
    constexpr size_t kCapacity = kBatchSize + kLanes;
    HWY_ALIGN float runs[kCapacity * kTaps];  // the last axis's weights, point by point
    HWY_ALIGN float weights[kDims][kTaps][kCapacity];
    HWY_ALIGN std::int32_t offsets[kCapacity];
    for (size_t i = 0; i < count; i += kLanes) {
      Ints offset = hn::Set(kI32, shift);
      LOWDIM_UNROLL
      for (size_t axis = 0; axis < kDims; ++axis) {
        Spline spline;
        spline.compute_weights(grid, axis, hn::Load(kF32, points[axis] + i));
        offset = hn::MulAdd(
            spline.first, hn::Set(kI32, static_cast<std::int32_t>(get_stride(grid, axis))), offset);
        const Floats* w = spline.weights;
        if (axis == kDims - 1) {
          hn::StoreInterleaved4(w[0], w[1], w[2], w[3], kF32, runs + i * kTaps);
        } else {
          LOWDIM_UNROLL
          for (size_t tap = 0; tap < kTaps; ++tap) hn::Store(w[tap], kF32, weights[axis][tap] + i);
        }
      }
      hn::Store(offset, kI32, offsets + i);
    }
    const hn::Full128<float> d;
    const size_t outer = get_stride(grid, 0);
    const size_t inner = get_stride(grid, 1);
    for (size_t i = 0; i < count; ++i) {
      const auto run = hn::Load(d, runs + i * kTaps);
      LOWDIM_UNROLL
      for (size_t a = 0; a < (kDims > 1 ? kTaps : 1); ++a) {
        LOWDIM_UNROLL
        for (size_t b = 0; b < (kDims > 2 ? kTaps : 1); ++b) {
          auto weight = hn::Set(d, 1);
          if constexpr (kDims > 1) weight = hn::Set(d, weights[0][a][i]);
          if constexpr (kDims > 2) weight = hn::Mul(weight, hn::Set(d, weights[1][b][i]));
          float* nodes = charges + offsets[i] + a * outer + b * inner;
          hn::StoreU(hn::MulAdd(weight, run, hn::LoadU(d, nodes)), d, nodes);
        }
      }
    }
  }

  /// Sums the splines over `kAxis` and the later axes. `out[kDims]` gets the potential, and
  /// `out[axis]` its derivative along each of those axes.
  template <size_t kAxis>
  static HWY_INLINE void contract_axes(const InterpolationGrid& grid, const Spline* splines,
                                       const float* base, const Index* offsets, Floats* out) {
    Floats run[kTaps];
    if constexpr (kAxis == kDims - 1)
      gather_segments<kTaps>(base, [=](size_t lane) { return offsets[lane]; }, run);
    LOWDIM_UNROLL
    for (size_t axis = kAxis; axis <= kDims; ++axis) out[axis] = hn::Zero(kF32);
    LOWDIM_UNROLL
    for (size_t tap = 0; tap < kTaps; ++tap) {
      Floats inner[kDims + 1];
      if constexpr (kAxis == kDims - 1) {
        inner[kDims] = run[tap];
      } else {
        contract_axes<kAxis + 1>(grid, splines, base + tap * get_stride(grid, kAxis), offsets,
                                 inner);
      }
      out[kAxis] = hn::MulAdd(splines[kAxis].derivatives[tap], inner[kDims], out[kAxis]);
      LOWDIM_UNROLL
      for (size_t axis = kAxis + 1; axis <= kDims; ++axis)
        out[axis] = hn::MulAdd(splines[kAxis].weights[tap], inner[axis], out[axis]);
    }
  }

  /// Sets the forces on a range of points, and returns the sum of their potentials.
  HWY_NOINLINE double interpolate_forces(const InterpolationGrid& grid, const SoaMatrix& positions,
                                         Range range, SoaMatrix& forces) const {
    Floats potential = hn::Zero(kF32);
    for (size_t i = range.begin; i < range.end; i += kLanes) {
      const auto valid = hn::FirstN(kF32, range.end - i);
      Spline splines[kDims];
      Ints offset = hn::Zero(kI32);
      LOWDIM_UNROLL
      for (size_t axis = 0; axis < kDims; ++axis) {
        splines[axis].compute_weights(
            grid, axis,
            hn::IfThenElse(valid, hn::Load(kF32, positions.axis(axis) + i),
                           hn::Set(kF32, grid.origin[axis])));
        offset =
            hn::MulAdd(splines[axis].first,
                       hn::Set(kI32, static_cast<std::int32_t>(get_stride(grid, axis))), offset);
      }
      HWY_ALIGN Index offsets[kLanes];
      hn::Store(offset, kI32, as_ints(offsets));
      Floats sums[kDims + 1];
      contract_axes<0>(grid, splines, values_.data(), offsets, sums);
      potential = hn::Add(potential, hn::IfThenElseZero(valid, sums[kDims]));
      LOWDIM_UNROLL
      for (size_t axis = 0; axis < kDims; ++axis) {
        hn::Store(
            hn::IfThenElseZero(valid, hn::Mul(sums[axis], hn::Set(kF32, grid.get_force_factor()))),
            kF32, forces.axis(axis) + i);
      }
    }
    return hn::ReduceSum(kF32, potential);
  }

  float dof_;
  std::unique_ptr<Convolver> convolver_ = lowdim::make_convolver();
  Matrix<float> values_;
  std::vector<std::vector<float>> band_buffers_;
};

std::unique_ptr<Repulsion> make_fft_repulsion(size_t dims, float dof) {
  return dispatch_dims(dims, [dof](auto constant) -> std::unique_ptr<Repulsion> {
    return std::make_unique<FftRepulsion<constant()>>(dof);
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(make_fft_repulsion);
}  // namespace lowdim
#endif
