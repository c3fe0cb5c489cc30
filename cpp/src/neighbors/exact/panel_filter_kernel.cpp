#include "neighbors/exact/panel_filter.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/exact/panel_filter_kernel.cpp"
#include <hwy/foreach_target.h>

#include "neighbors/quantized/code_terms-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Prunes by two lower bounds on the distance from a query q to the samples y of a panel with
/// center c.
///
/// The first is |q - c| minus the panel's radius. In high dimensions that radius is large, but the
/// panel's extent in any one direction is not. So for `l2`, let m be the mean of q's group of 32
/// queries, and f(x) = |x - c|² - |x - m|². Since f is affine, the second bound is
/// |q - y| ≥ (f(q) - f(y)) / (2 |c - m|).
template <Norm kNorm>
class BoundingPanelFilter final : public PanelFilter {
 public:
  BoundingPanelFilter(const CodePanels& panels, const BoundingSpheres& spheres, size_t max_queries)
      : panels_(panels),
        spheres_(spheres),
        leading_pairs_{0, spheres.centers.cols() / 2},
        packed_queries_(kNorm, {leading_pairs_}, max_queries + kPanel),
        means_(kPanel, spheres.centers.cols()),
        mean_keys_(make_filled_matrix<DistanceKey>(max_queries, 1, 0)),
        center_keys_(kTileRows, max_queries + kPanel),
        visit_order_(panels.count()),
        selected_(max_queries + kMaxLanes) {}

  size_t scan_panels(MatrixView<std::int16_t> codes, const Index* queries, size_t count,
                     StagedScanner& scanner) override {
    load(codes, queries, count);
    scanner.load(queries, count);
    const float* search_radii = scanner.get_search_radii();
    size_t scan_count = 0;
    for (size_t visit_index = 0; visit_index < panels_.count(); ++visit_index) {
      // A list is otherwise pruned only when full, which leaves its limit loose.
      if (visit_index >= 32 && hwy::PopCount(visit_index) == 1) {
        for (size_t q = 0; q < count; ++q) scanner.prune(q);
      }
      const size_t panel = get_panel_index(visit_index);
      if (const size_t selected_count = select(visit_index, search_radii, selected_.data())) {
        scanner.scan({panel, panel + 1}, selected_.data(), selected_count);
        scan_count += selected_count;
      }
    }
    return scan_count;
  }

 private:
  /// Loads a block of at most `kPanel` groups of queries, and computes the panels' visit order.
  HWY_NOINLINE void load(MatrixView<std::int16_t> codes, const Index* queries, size_t count) {
    query_count_ = count;
    group_count_ = ceil_div(count, kPanel);
    for (size_t group = 0; group < group_count_; ++group) {
      const Range range{group * kPanel, std::min(count, (group + 1) * kPanel)};
      packed_queries_.pack(group, codes, queries + range.begin, range.size());
      compute_mean_code(codes, queries + range.begin, range.size(), means_.cols(),
                        means_.row(group));
      for (size_t q = range.begin; q < range.end; ++q) {
        mean_keys_[q] =
            compute_code_distance(kNorm, codes.row(queries[q]), means_.row(group), means_.cols());
      }
    }
    packed_queries_.pack(group_count_, means_.view(), make_index_range(group_count_).data(),
                         group_count_);

    // The panels nearest to the block come first, since they tighten the limits soonest.
    std::int16_t mean[kMaxLeadingCols];
    compute_mean_code(codes, queries, count, means_.cols(), mean);
    for (size_t panel = 0; panel < visit_order_.size(); ++panel) {
      const std::uint64_t key =
          compute_code_distance(kNorm, spheres_.centers.row(panel), mean, means_.cols());
      visit_order_[panel] = key << 32 | panel;
    }
    std::uint64_t* begin = visit_order_.data();
    std::uint64_t* sorted_end = begin + std::min<size_t>(visit_order_.size(), 256);
    std::nth_element(begin, sorted_end, begin + visit_order_.size());
    std::sort(begin, sorted_end);
  }

  Index get_panel_index(size_t visit_index) const {
    return static_cast<Index>(visit_order_[visit_index]);
  }

  /// Writes to `out` the queries whose `search_radii` may intersect the panel at `visit_index`, and
  /// returns their count. Calls must use consecutive values of `visit_index`, from 0.
  HWY_NOINLINE size_t select(size_t visit_index, const float* search_radii, Index* out) {
    if (visit_index % kTileRows == 0) compute_center_keys(visit_index);
    const DistanceKey* center_keys = center_keys_.row(visit_index % kTileRows);
    const Floats radius = hn::Set(kF32, spheres_.radii[get_panel_index(visit_index)]);
    const Floats margin = hn::Set(kF32, 1.00001F);  // for float32 rounding
    const size_t count = query_count_;
    const auto intersects_sphere = [&](size_t q) HWY_ATTR {
      const Floats length = hn::Mul(hn::Add(hn::Load(kF32, search_radii + q), radius), margin);
      const Floats key = hn::ConvertTo(kF32, hn::Load(kI32, center_keys + q));
      return hn::And(hn::Le(key, kNorm == Norm::l2 ? hn::Mul(length, length) : length),
                     hn::FirstN(kF32, count - q));
    };
    size_t first = 0;
    while (first < count && hn::AllFalse(kF32, intersects_sphere(first))) first += kLanes;
    if (first >= count) return 0;

    // The visit order is not sequential in memory, so the hardware prefetcher cannot predict it.
    panels_.prefetch(get_panel_index(std::min(visit_index + 1, visit_order_.size() - 1)),
                     leading_pairs_.end);

    HWY_ALIGN float extents[kPanel + kTileRows];
    HWY_ALIGN float slopes[kPanel];
    if constexpr (kNorm == Norm::l2) {
      compute_extents(get_panel_index(visit_index), extents);
      for (size_t group = 0; group < group_count_; group += kLanes) {
        const Floats squared =
            hn::ConvertTo(kF32, hn::Load(kI32, center_keys + group_count_ * kPanel + group));
        hn::Store(hn::Mul(hn::Sqrt(squared), hn::Add(margin, margin)), kF32, slopes + group);
      }
    }
    const DistanceKey* mean_keys = mean_keys_.data();
    size_t selected_count = 0;
    for (size_t q = first; q < count; q += kLanes) {
      auto selected = intersects_sphere(q);
      if constexpr (kNorm == Norm::l2) {
        const Floats f = hn::ConvertTo(
            kF32, hn::Sub(hn::Load(kI32, center_keys + q), hn::Load(kI32, mean_keys + q)));
        selected = hn::And(selected, hn::Le(f, hn::MulAdd(hn::Load(kF32, search_radii + q),
                                                          hn::Set(kF32, slopes[q / kPanel]),
                                                          hn::Set(kF32, extents[q / kPanel]))));
      }
      store_compressed(hn::Iota(kI32, q), selected, kI32, as_ints(out + selected_count));
      selected_count += hn::CountTrue(kF32, selected);
    }
    return selected_count;
  }

  /// Computes the reduced distances from the next `kTileRows` panel centers to every query, and
  /// then to every group mean.
  HWY_NOINLINE void compute_center_keys(size_t visit_index) {
    const CodePair* centers[kTileRows];
    DistanceKey terms[kTileRows];
    for (size_t r = 0; r < kTileRows; ++r) {
      const Index panel = get_panel_index(std::min(visit_index + r, visit_order_.size() - 1));
      centers[r] = as_pairs(spheres_.centers.row(panel));
      terms[r] = spheres_.terms[panel];
    }
    const size_t stride = center_keys_.cols();
    for (size_t group = 0; group <= group_count_; ++group) {
      const DistanceKey* query_terms = packed_queries_.terms(group, 0);
      DistanceKey* out = center_keys_.data() + group * kPanel;
      tile<CodeTerm<kNorm>>(
          centers, packed_queries_.pairs(group), leading_pairs_,
          [&](size_t r, size_t v) HWY_ATTR {
            return hn::Add(hn::Load(kI32, query_terms + v * kLanes), hn::Set(kI32, terms[r]));
          },
          [&](size_t r, const Ints* sums) HWY_ATTR {
            LOWDIM_UNROLL
            for (size_t v = 0; v < kPanelVectors; ++v)
              hn::Store(sums[v], kI32, out + r * stride + v * kLanes);
          });
    }
  }

  /// Computes the maximum of f(y) over `panel`, for each group.
  HWY_NOINLINE void compute_extents(size_t panel, float* extents) const {
    constexpr float kRoundingError = 512;  // bound for float32 sums below 2³¹
    const DistanceKey* center_products = spheres_.center_products.row(panel);
    const DistanceKey* mean_terms = packed_queries_.terms(group_count_, 0);
    for (size_t first = 0; first < group_count_; first += kTileRows) {
      const CodePair* means[kTileRows];
      for (size_t r = 0; r < kTileRows; ++r)
        means[r] = as_pairs(means_.row(std::min(first + r, group_count_ - 1)));
      // -f(y) = |m|² - 2 y·m - (|c|² - 2 y·c)
      tile<Int16DotOp>(
          means, panels_.pairs(panel), leading_pairs_,
          [&](size_t, size_t v)
              HWY_ATTR { return hn::Neg(hn::Load(kI32, center_products + v * kLanes)); },
          [&](size_t r, const Ints* sums) HWY_ATTR {
            Ints min_sums = sums[0];
            LOWDIM_UNROLL
            for (size_t v = 1; v < kPanelVectors; ++v) min_sums = hn::Min(min_sums, sums[v]);
            extents[first + r] = kRoundingError - static_cast<float>(hn::ReduceMin(kI32, min_sums) +
                                                                     mean_terms[first + r]);
          });
    }
  }

  const CodePanels& panels_;
  const BoundingSpheres& spheres_;
  Range leading_pairs_;
  size_t query_count_ = 0;
  size_t group_count_ = 0;
  /// Each group of queries, and then their means.
  CodePanels packed_queries_;
  Matrix<std::int16_t> means_;
  /// |q - m|² for each query.
  Matrix<DistanceKey> mean_keys_;
  Matrix<DistanceKey> center_keys_;
  /// Each entry holds a distance key in its high 32 bits and a panel index in its low 32 bits.
  std::vector<std::uint64_t> visit_order_;
  Matrix<Index> selected_;
};

std::unique_ptr<PanelFilter> make_panel_filter(const CodePanels& panels,
                                               const BoundingSpheres& spheres, size_t max_queries) {
  if (panels.norm() == Norm::l2)
    return std::make_unique<BoundingPanelFilter<Norm::l2>>(panels, spheres, max_queries);
  return std::make_unique<BoundingPanelFilter<Norm::l1>>(panels, spheres, max_queries);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(make_panel_filter);
}  // namespace lowdim
#endif
