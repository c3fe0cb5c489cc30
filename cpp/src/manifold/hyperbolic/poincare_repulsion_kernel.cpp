#include <numeric>
#include <optional>
#include <utility>

#include "manifold/hyperbolic/poincare_forces.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/hyperbolic/poincare_repulsion_kernel.cpp"
#include <hwy/foreach_target.h>

#include "manifold/hyperbolic/poincare_pairs-inl.hpp"
#include "manifold/repulsion/sptree-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Accumulates the repulsion on one SIMD vector of points.
template <size_t kDims>
class RepulsionAccumulator {
 public:
  /// Accumulates for `count` points. `indices` must hold a full vector of valid indices.
  RepulsionAccumulator(const PackedPoincareEmbedding& embedding, const CauchyKernel& cauchy,
                       const Index* indices, size_t count)
      : records_(embedding.records.data()),
        cauchy_(cauchy),
        indices_(indices),
        count_(std::min(count, kLanes)),
        target_(PoincarePointVector::gather(records_, indices, 0)) {
    for (Floats& sum : sums_) sum = hn::Zero(kF32);
  }

  HWY_NOINLINE void add_points(const Index* sources, size_t count) {
    add_sources(count,
                [=](size_t j, const PoincarePointVector& target, Floats* differences) HWY_ATTR {
                  const auto source = PoincarePointVector::broadcast(
                      records_ + PackedPoincareEmbedding::kRecordSize * sources[j]);
                  LOWDIM_UNROLL
                  for (size_t axis = 0; axis < kDims; ++axis)
                    differences[axis] = target.minus(source, axis);
                  return Source{source.weight(), hn::Set(kF32, 1)};
                });
  }

  /// `cells` holds each cell's center, mean weight and point count.
  HWY_NOINLINE void add_cells(const SoaMatrix& cells, size_t count) {
    add_sources(count, [&](size_t j, const PoincarePointVector& target,
                           Floats* differences) HWY_ATTR {
      LOWDIM_UNROLL
      for (size_t axis = 0; axis < kDims; ++axis)
        differences[axis] = target.values[axis] - hn::Set(kF32, cells.axis(axis)[j]);
      return Source{hn::Set(kF32, cells.axis(kDims)[j]), hn::Set(kF32, cells.axis(kDims + 1)[j])};
    });
  }

  /// Writes the sums, and returns the points' contribution to Z. The sources must have included the
  /// points themselves.
  HWY_INLINE double store_sums(SoaMatrix& out) const {
    for (size_t plane = 0; plane <= kDims; ++plane) {
      HWY_ALIGN float lanes[kLanes];
      hn::Store(sums_[plane], kF32, lanes);
      for (size_t i = 0; i < count_; ++i) out.axis(plane)[indices_[i]] = lanes[i];
    }
    const Floats similarity_sum = sums_[kDims + 1] - reciprocal(hn::Set(kF32, 1));
    return hn::ReduceSum(kF32, hn::IfThenElseZero(hn::FirstN(kF32, count_), similarity_sum));
  }

 private:
  static constexpr size_t kBatchSize = 4;

  struct Source {
    Floats weight;
    Floats point_count;
  };

  template <class Load>
  HWY_INLINE void add_sources(size_t count, const Load& load) {
    const PoincarePointVector target = target_;
    const CauchyKernel cauchy = cauchy_;
    const Floats twice_weight = target.weight() + target.weight();
    Floats sums[kDims + 2];
    std::copy_n(sums_, kDims + 2, sums);
    const auto add_batch = [&](size_t first, auto batch_size) HWY_ATTR {
      constexpr size_t kCount = batch_size();
      Floats differences[kCount][kDims];
      Source sources[kCount];
      Floats u[kCount];
      PoincarePair pairs[kCount];
      LOWDIM_UNROLL
      for (size_t i = 0; i < kCount; ++i) {
        sources[i] = load(first + i, target, differences[i]);
        u[i] = compute_cosh_minus_one<kDims>(differences[i], twice_weight * sources[i].weight);
      }
      cauchy.measure_pairs<kCount>(u, pairs);
      LOWDIM_UNROLL
      for (size_t i = 0; i < kCount; ++i) {
        const Floats total_similarity = pairs[i].similarity * sources[i].point_count;
        const Floats c = total_similarity * (pairs[i].similarity * pairs[i].distance);
        const Floats tangential_term = c * (pairs[i].inverse_sinh * sources[i].weight);
        LOWDIM_UNROLL
        for (size_t axis = 0; axis < kDims; ++axis)
          sums[axis] = hn::MulAdd(tangential_term, differences[i][axis], sums[axis]);
        sums[kDims] = hn::MulAdd(c, pairs[i].half_tanh, sums[kDims]);
        sums[kDims + 1] += total_similarity;
      }
    };
    size_t first = 0;
    for (; first + kBatchSize <= count; first += kBatchSize)
      add_batch(first, std::integral_constant<size_t, kBatchSize>());
    for (; first < count; ++first) add_batch(first, std::integral_constant<size_t, 1>());
    std::copy_n(sums, kDims + 2, sums_);
  }

  const float* records_;
  const CauchyKernel& cauchy_;
  const Index* indices_;
  size_t count_;
  PoincarePointVector target_;
  /// The axes, the radial sum, and Z.
  Floats sums_[kDims + 2];
};

template <size_t kDims>
class ExactPoincareRepulsion final : public PoincareRepulsion {
 public:
  explicit ExactPoincareRepulsion(size_t count) : indices_(make_index_range(count)) {
    indices_.resize(count + kMaxLanes);
  }

  double evaluate(const PackedPoincareEmbedding& embedding, double gamma, SoaMatrix& sums,
                  ThreadPool& thread_pool) override {
    return thread_pool.parallel_sum(sums.size(), kLanes, [&](Range targets, size_t) HWY_ATTR {
      const CauchyKernel cauchy(gamma);
      RepulsionAccumulator<kDims> accumulator(embedding, cauchy, &indices_[targets.begin],
                                              targets.size());
      accumulator.add_points(indices_.data(), sums.size());
      return accumulator.store_sums(sums);
    });
  }

 private:
  std::vector<Index> indices_;
};

/// A source's force varies slowly with its position and with the logarithm of its weight. The
/// points are therefore grouped into bands of similar weight, with one Euclidean tree per band.
template <size_t kDims>
class BandedRepulsion final : public PoincareRepulsion {
 public:
  BandedRepulsion(size_t count, double angle)
      : angle_(static_cast<float>(angle)), tree_(count), indices_(count + kMaxLanes) {}

  double evaluate(const PackedPoincareEmbedding& embedding, double gamma, SoaMatrix& sums,
                  ThreadPool& thread_pool) override {
    tree_.build(sort_into_bands(embedding), thread_pool);
    for (size_t sorted_index = 0; sorted_index < sums.size(); ++sorted_index)
      indices_[sorted_index] = tree_.get_original_index(sorted_index);
    return tree_.sum_leaves(thread_pool, [&](const auto& leaf, auto& interactions) HWY_ATTR {
      // Near the boundary, float32 cell centers are too imprecise for nearby points.
      const bool is_near_boundary =
          embedding.records.row(
              indices_[leaf.range.begin])[PackedPoincareEmbedding::kWeightOffset] > 1e3F;
      tree_.find_interactions(leaf.box, angle_, is_near_boundary ? 1e-5F : 0, interactions);
      for (float* mean = interactions.cells.axis(kDims);
           mean < interactions.cells.axis(kDims) + interactions.cell_count; mean += kLanes)
        hn::StoreU(hn::BitCast(kF32, hn::ConvertTo(kI32, hn::LoadU(kF32, mean))), kF32, mean);
      Index* near_indices = as_indices(interactions.nodes.data());
      size_t near_count = 0;
      for (size_t i = 0; i < interactions.leaf_count; ++i) {
        const Range range = tree_.leaf(interactions.leaves[i]).range;
        for (size_t offset = 0; offset < range.size(); offset += kLanes) {
          hn::StoreU(hn::LoadU(kI32, as_ints(&indices_[range.begin + offset])), kI32,
                     as_ints(near_indices + near_count + offset));
        }
        near_count += range.size();
      }
      const CauchyKernel cauchy(gamma);
      double z = 0;
      for (size_t first = leaf.range.begin; first < leaf.range.end; first += kLanes) {
        RepulsionAccumulator<kDims> accumulator(embedding, cauchy, &indices_[first],
                                                leaf.range.end - first);
        accumulator.add_cells(interactions.cells, interactions.cell_count);
        accumulator.add_points(near_indices, near_count);
        z += accumulator.store_sums(sums);
      }
      return z;
    });
  }

 private:
  static Index* as_indices(std::int32_t* values) { return reinterpret_cast<Index*>(values); }

  std::vector<Range> sort_into_bands(const PackedPoincareEmbedding& embedding) {
    constexpr std::uint32_t kBandBits = 4 << 23;  // a factor of 16 in weight
    const size_t n = embedding.records.rows();
    // A float's bits grow with its logarithm, so their mean gives about the geometric mean.
    const auto get_weight_bits = [&](size_t point) {
      return hwy::BitCastScalar<std::uint32_t>(
          embedding.records.row(point)[PackedPoincareEmbedding::kWeightOffset]);
    };
    const auto get_band = [&](size_t point) { return get_weight_bits(point) / kBandBits; };
    std::vector<Range> bands((1U << 31) / kBandBits + 1);
    for (size_t point = 0; point < n; ++point) ++bands[get_band(point)].end;
    size_t next = 0;
    for (Range& band : bands) {
      band.begin = next;
      next += std::exchange(band.end, next);
    }
    for (Index point = 0; point < n; ++point) {
      float values[kDims + 1];
      std::copy_n(embedding.records.row(point), kDims, values);
      values[kDims] = static_cast<float>(get_weight_bits(point));
      tree_.set_point(bands[get_band(point)].end++, point, values);
    }
    bands.erase(
        std::remove_if(bands.begin(), bands.end(), [](Range band) { return band.size() == 0; }),
        bands.end());
    return bands;
  }

  float angle_;
  SpTree<kDims, 1, 16> tree_;
  /// The point indices in tree order.
  std::vector<Index> indices_;
};

template <size_t kDims>
std::unique_ptr<PoincareRepulsion> make_poincare_repulsion_for_dims(size_t count, double angle) {
  if (angle == 0) return std::make_unique<ExactPoincareRepulsion<kDims>>(count);
  return std::make_unique<BandedRepulsion<kDims>>(count, angle);
}

std::unique_ptr<PoincareRepulsion> make_poincare_repulsion(size_t count, size_t dims,
                                                           double angle) {
  return dims == 2 ? make_poincare_repulsion_for_dims<2>(count, angle)
                   : make_poincare_repulsion_for_dims<3>(count, angle);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(make_poincare_repulsion);
}  // namespace lowdim
#endif
