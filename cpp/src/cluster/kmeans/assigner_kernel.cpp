#include <hwy/cache_control.h>

#include <utility>

#include "base/csr.hpp"
#include "cluster/kmeans/assigner.hpp"
#include "cluster/kmeans/nearest_centers.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cluster/kmeans/assigner_kernel.cpp"
#include <hwy/foreach_target.h>

#include "cluster/kmeans/batch_labeler-inl.hpp"
#include "cluster/kmeans/codes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

constexpr size_t kBlockSize = YinyangAssigner::kBlockSize;

/// Assigns one block of samples. Sample indices are relative to the start of the block.
class BlockAssigner {
 public:
  BlockAssigner(YinyangAssigner::State& state, Range rows, Matrix<float>& buffer)
      : state_(state),
        rows_(rows),
        buffer_(buffer),
        cols_(state.centers.cols()),
        norms_(state.samples.norms.rows() > 0 ? state.samples.norms.row(rows.begin)
                                              : loaded_norms_),
        labels_(&state.labels[rows.begin]),
        upper_(&state.upper[rows.begin]),
        lower_(state.lower.row(rows.begin / kBlockSize)),
        rounding_(Float32Transform::get_sum_error_bound(
                      std::min(cols_, kMaxPartialSumLength + cols_ / kMaxPartialSumLength)) +
                  Keys::kRelativeError) {}

  void run(std::vector<LabelChange>& changes) {
    const size_t candidate_count = loosen_bounds();
    Index candidates[kBlockSize];
    Index previous_labels[kBlockSize];
    for (size_t i = 0; i < candidate_count; ++i)
      previous_labels[i] = labels_[candidates[i] = active_rows_[i]];

    size_t count = candidate_count;
    if (state_.use_codes) count = search<true>(count, state_.assigned && state_.panels.count() > 1);
    if (buffer_.rows() == 0) {
      for (size_t i = 0; i < count; ++i)
        values_[active_rows_[i]] = state_.samples.values.row(rows_.begin + active_rows_[i]);
      assign_in_float32(count);
    } else {
      load_and_assign(count);
    }

    for (size_t i = 0; state_.assigned && i < candidate_count; ++i) {
      const Index row = candidates[i];
      if (labels_[row] != previous_labels[i])
        changes.push_back(
            {static_cast<Index>(rows_.begin + row), previous_labels[i], labels_[row]});
    }
  }

 private:
  using Keys = SmallestKeys<kPanel>;

  bool is_half_panel(size_t panel) const {
    return state_.panels.size() <= panel * kPanel + kPanel / 2;
  }
  const std::int32_t* get_code(size_t row) const {
    return state_.samples.codes.row(rows_.begin + row);
  }
  float get_lower_bound(size_t row, float distance) const {
    return rounding_.get_lower(norms_[row], distance);
  }
  /// With codes, `distance` is only a lower bound on the distance in float32.
  template <bool kUseCodes>
  float get_upper_bound(size_t row, size_t slot, float distance) const {
    if constexpr (kUseCodes) {
      distance = std::sqrt(distance * distance +
                           CodeBounds(state_.center_codes, norms_[row]).get_width(slot));
    }
    return rounding_.get_upper(norms_[row], distance);
  }

  /// Converts the active samples to float32 and assigns them, as many at a time as the buffer
  /// holds.
  void load_and_assign(size_t count) {
    for (size_t first = 0; first < count; first += buffer_.rows()) {
      const size_t batch_size = std::min(buffer_.rows(), count - first);
      for (size_t i = 0; i < batch_size; ++i) {
        const Index row = active_rows_[i] = active_rows_[first + i];
        values_[row] = buffer_.row(i);
        loaded_norms_[row] = state_.samples.load(state_.space, rows_.begin + row, buffer_.row(i));
      }
      assign_in_float32(batch_size);
    }
  }

  HWY_NOINLINE void assign_in_float32(size_t count) {
    const bool start_from_labels =
        state_.use_codes ? state_.panels.count() > 1 : state_.assigned && !is_half_panel(0);
    count = search<false>(count, start_from_labels);
    for (size_t i = 0; i < count; ++i) assign_in_float64(active_rows_[i]);
  }

  /// Labels the active samples, and keeps those with a near tie active. Returns their count.
  template <bool kUseCodes>
  size_t search(size_t count, bool start_from_labels) {
    count = start_from_labels ? tighten_upper_bounds<kUseCodes>(count) : reset_nearest(count);
    for (size_t panel = 0; panel < state_.panels.count() && count > 0; ++panel)
      scan_panel<kUseCodes>(panel, count);
    size_t tie_count = 0;
    for (size_t i = 0; i < count; ++i) {
      const Index row = active_rows_[i];
      labels_[row] = state_.label_at[best_slot_[row]];
      if (get_lower_bound(row, second_distance_[row]) > upper_[row]) continue;
      second_distance_[row] = 0;
      active_rows_[tie_count++] = row;
    }
    return tie_count;
  }

  /// Loosens the bounds by the centers' drifts, and lists as active the samples whose smallest
  /// lower bound is at most their upper bound. Returns their count.
  HWY_NOINLINE size_t loosen_bounds() {
    const size_t panel_count = state_.panels.count();
    const float* panel_drifts = state_.panel_drifts.data();
    const size_t count = rows_.size();
    size_t active_count = 0;
    for (size_t row = 0; row < count; row += kLanes) {
      const Floats drift = hn::GatherIndex(kF32, state_.drifts.data(),
                                           hn::LoadN(kI32, as_ints(labels_ + row), count - row));
      const Floats upper =
          hn::Mul(hn::Add(hn::Load(kF32, upper_ + row), drift), hn::Set(kF32, 1 + 0x1p-22F));
      hn::Store(upper, kF32, upper_ + row);
      Floats minimum = hn::Set(kF32, kInfinity<float>);
      for (size_t panel = 0; panel < panel_count; ++panel) {
        float* bounds = lower_ + panel * kBlockSize + row;
        const Floats lower =
            hn::Mul(hn::Sub(hn::Load(kF32, bounds), hn::Set(kF32, panel_drifts[panel])),
                    hn::Set(kF32, 1 - 0x1p-22F));
        hn::Store(lower, kF32, bounds);
        minimum = hn::Min(minimum, lower);
      }
      hn::Store(minimum, kF32, second_distance_ + row);
      const auto overlaps = hn::And(hn::Le(minimum, upper), hn::FirstN(kF32, count - row));
      store_compressed(hn::Iota(kI32, row), overlaps, kI32, as_ints(active_rows_ + active_count));
      active_count += hn::CountTrue(kF32, overlaps);
    }
    return active_count;
  }

  HWY_INLINE float compute_squared_distance(size_t row, Index label, size_t prefetch_row) const {
    constexpr size_t kBandSize = kMaxPartialSumLength * kLanes;
    const float* center = state_.float_centers.row(label);
    Floats total = hn::Zero(kF32);
    for (size_t col = 0; col < cols_;) {
      Floats sum = hn::Zero(kF32);
      for (const size_t end = std::min(cols_, col + kBandSize); col < end; col += kLanes) {
        hwy::Prefetch(values_[prefetch_row] + col);
        sum =
            accumulate_difference<Norm::l2>(hn::Sub(hn::LoadN(kF32, values_[row] + col, end - col),
                                                    hn::LoadN(kF32, center + col, end - col)),
                                            sum);
      }
      total += sum;
    }
    return hn::ReduceSum(kF32, total);
  }

  HWY_INLINE float bound_distance(size_t row, size_t prefetch_row) const {
    const CenterCodes& centers = state_.center_codes;
    const Index slot = best_slot_[row];
    Ints sum = hn::Zero(kI32);
    for (size_t item = 0; item < centers.item_count; item += kLanes) {
      hwy::Prefetch(get_code(prefetch_row) + item);
      sum = Int16DotOp::add(hn::Load(kI32, get_code(row) + item),
                            hn::Load(kI32, centers.rows.row(slot) + item), sum);
    }
    const Ints product = hn::Add(hn::SumOfLanes(kI32, sum), hn::Set(kI32, centers.product_bias));
    const float lower = hn::GetLane(CodeBounds(centers, norms_[row]).get_lower(product, slot));
    return std::sqrt(std::max(lower, 0.0F));
  }

  /// Tightens each active sample's upper bound to its computed distance, and keeps those whose
  /// bounds still overlap. Returns their count.
  template <bool kUseCodes>
  HWY_NOINLINE size_t tighten_upper_bounds(size_t candidate_count) {
    constexpr size_t kPrefetchDistance = 6;
    size_t active_count = 0;
    for (size_t i = 0; i < candidate_count; ++i) {
      const Index row = active_rows_[i];
      const Index prefetch_row = active_rows_[std::min(i + kPrefetchDistance, candidate_count - 1)];
      best_slot_[row] = state_.slot_of[labels_[row]];
      best_distance_[row] =
          kUseCodes ? bound_distance(row, prefetch_row)
                    : std::sqrt(compute_squared_distance(row, labels_[row], prefetch_row));
      upper_[row] = get_upper_bound<kUseCodes>(row, best_slot_[row], best_distance_[row]);
      active_rows_[active_count] = row;
      active_count += std::exchange(second_distance_[row], kInfinity<float>) <= upper_[row] ? 1 : 0;
    }
    return active_count;
  }

  /// Replaces `tighten_upper_bounds` when the labels are unassigned or there are few centers, where
  /// a separate distance to the assigned center saves no work.
  size_t reset_nearest(size_t candidate_count) {
    for (size_t i = 0; i < candidate_count; ++i) {
      best_distance_[active_rows_[i]] = second_distance_[active_rows_[i]] = kInfinity<float>;
      best_slot_[active_rows_[i]] = 0;
    }
    return candidate_count;
  }

  /// Writes the two smallest keys of each of `rows` in `panel`. `rows` is padded by two tiles.
  template <size_t kVectors>
  HWY_NOINLINE void compare_differences(size_t panel, const Index* rows, size_t count,
                                        std::int32_t* best_keys, std::int32_t* second_keys) const {
    for (size_t offset = 0; offset < count; offset += kTileRows) {
      const float* values[kTileRows];
      for (size_t r = 0; r < kTileRows; ++r) {
        values[r] = values_[rows[offset + r]];
        const float* prefetch_row = values_[rows[offset + r + kTileRows]];
        for (size_t col = 0; kVectors < kPanelVectors && col < cols_; col += kMaxLanes)
          hwy::Prefetch(prefetch_row + col);
      }
      tile_with_partial_sums<DifferenceOp<float, Norm::l2>, kVectors>(
          values, state_.panels.panel(panel), cols_, [&](size_t r, const Floats* sums) HWY_ATTR {
            Keys keys;
            LOWDIM_UNROLL
            for (size_t v = 0; v < kVectors; ++v) keys.add(sums[v], hn::Iota(kI32, v * kLanes));
            keys.reduce(best_keys[offset + r], second_keys[offset + r]);
          });
    }
  }

  /// Like `compare_differences`, but a center that the cached products rule out keeps their lower
  /// bound. Returns false if they are missing, or rule out too few centers to save time.
  HWY_NOINLINE bool compare_candidates(size_t panel, const Index* rows, size_t count,
                                       std::int32_t* best_keys, std::int32_t* second_keys) const {
    constexpr size_t kMaxCandidateCount = 8;
    if (state_.cached_products.rows() == 0) return false;
    const CenterCodes& centers = state_.center_codes;
    for (size_t i = 0; i < count; ++i) {
      const Index row = rows[i];
      const auto& cached = state_.cached_products.row(rows_.begin + row)[panel];
      if (cached.iteration != state_.iteration) return false;
      HWY_ALIGN float squared[kPanel];
      for (size_t lane = 0; lane < kPanel; lane += kLanes) {
        const Ints products =
            hn::LoadU(kI32, cached.values + lane) + hn::Set(kI32, centers.product_bias);
        const Floats lower =
            CodeBounds(centers, norms_[row]).get_lower(products, panel * kPanel + lane);
        hn::Store(hn::ZeroIfNegative(lower), kF32, squared + lane);
      }
      size_t candidate_count = 0;
      for (size_t lane = 0; lane < std::min(kPanel, state_.panels.size() - panel * kPanel);
           ++lane) {
        if (get_lower_bound(row, std::sqrt(squared[lane])) > upper_[row]) continue;
        if (++candidate_count > kMaxCandidateCount) return false;
        squared[lane] = compute_squared_distance(row, state_.label_at[panel * kPanel + lane], row);
      }
      Keys keys;
      for (size_t lane = 0; lane < kPanel; lane += kLanes)
        keys.add(hn::Load(kF32, squared + lane), hn::Iota(kI32, lane));
      keys.reduce(best_keys[i], second_keys[i]);
    }
    return true;
  }

  HWY_NOINLINE void compare_codes(size_t panel, const Index* rows, size_t count,
                                  std::int32_t* best_keys, std::int32_t* second_keys) const {
    const Range slots{panel * kPanel, std::min((panel + 1) * kPanel, state_.panels.size())};
    const CenterCodes& centers = state_.center_codes;
    const size_t prefetch_count =
        state_.panels.count() == 1 && centers.has_panels() ? centers.item_count : 0;
    for (size_t offset = 0; offset < count; offset += kTileRows) {
      const std::int32_t* codes[2 * kTileRows];
      float norms[kTileRows];
      for (size_t r = 0; r < kTileRows; ++r) {
        codes[r] = get_code(rows[offset + r]);
        codes[kTileRows + r] = get_code(rows[offset + kTileRows + r]);
        norms[r] = norms_[rows[offset + r]];
        for (size_t item = 0; item < prefetch_count; item += kMaxLanes)
          hwy::Prefetch(codes[kTileRows + r] + item);
      }
      HWY_ALIGN std::int32_t products[kTileRows * kPanel];
      state_.cached_products.rows() > 0
          ? update_cached_products(codes, rows + offset, slots, products)
          : multiply_codes(codes, centers, slots, products);
      find_smallest_bounds(products, norms, centers, slots, best_keys + offset,
                           second_keys + offset);
    }
  }

  /// Like `multiply_codes`, but computes only the products with centers that have moved.
  HWY_NOINLINE void update_cached_products(const std::int32_t* const* codes, const Index* rows,
                                           Range slots, std::int32_t* products) const {
    const std::int32_t bias = state_.center_codes.product_bias;
    YinyangAssigner::PanelProducts* cached[kTileRows];
    size_t oldest_iteration = state_.iteration;
    for (size_t r = 0; r < kTileRows; ++r) {
      cached[r] = state_.cached_products.row(rows_.begin + rows[r]) + slots.begin / kPanel;
      oldest_iteration = std::min(oldest_iteration, cached[r]->iteration);
    }
    Index moved_slots[kPanel];
    size_t count = 0;
    for (size_t slot = slots.begin; slot < slots.end; ++slot) {
      moved_slots[count] = static_cast<Index>(slot);
      count += state_.move_iterations[slot] > oldest_iteration ? 1 : 0;
    }
    multiply_by_rows(codes, state_.center_codes,
                     Span<const Index>{moved_slots, moved_slots + count}, products);
    for (size_t r = 0; r < kTileRows; ++r, products += kPanel) {
      cached[r]->iteration = state_.iteration;
      for (size_t i = 0; i < count; ++i)
        cached[r]->values[moved_slots[i] - slots.begin] = products[i] - bias;
      for (size_t i = 0; i < kPanel; ++i) products[i] = cached[r]->values[i] + bias;
    }
  }

  template <bool kUseCodes>
  HWY_NOINLINE void scan_panel(size_t panel, size_t active_count) {
    float* lower = lower_ + panel * kBlockSize;
    Index panel_rows[kBlockSize + 2 * kTileRows];
    size_t count = 0;
    for (size_t i = 0; i < active_count; ++i) {
      panel_rows[count] = active_rows_[i];
      count += lower[active_rows_[i]] <= upper_[active_rows_[i]] ? 1 : 0;
    }
    if (count == 0) return;
    std::fill_n(panel_rows + count, 2 * kTileRows, panel_rows[count - 1]);

    std::int32_t best_keys[kBlockSize + kTileRows];
    std::int32_t second_keys[kBlockSize + kTileRows];
    if (kUseCodes) {
      compare_codes(panel, panel_rows, count, best_keys, second_keys);
    } else if (!compare_candidates(panel, panel_rows, count, best_keys, second_keys)) {
      is_half_panel(panel)
          ? compare_differences<kPanelVectors / 2>(panel, panel_rows, count, best_keys, second_keys)
          : compare_differences<kPanelVectors>(panel, panel_rows, count, best_keys, second_keys);
    }

    const auto decode_distance = [](std::int32_t key) HWY_ATTR {
      return std::sqrt(Keys::get_squared_distance(key));
    };
    for (size_t i = 0; i < count; ++i) {
      const Index row = panel_rows[i];
      const auto slot = static_cast<Index>(panel * kPanel + Keys::get_offset(best_keys[i]));
      const float nearest = decode_distance(best_keys[i]);
      const bool is_best = slot == best_slot_[row] || nearest < best_distance_[row];
      const float other = is_best ? decode_distance(second_keys[i]) : nearest;
      lower[row] = get_lower_bound(row, other);
      second_distance_[row] = std::min(second_distance_[row], other);
      if (is_best && slot != best_slot_[row]) {
        float& bound = lower_[best_slot_[row] / kPanel * kBlockSize + row];
        bound = std::min(bound, get_lower_bound(row, best_distance_[row]));
        second_distance_[row] = std::min(second_distance_[row], best_distance_[row]);
      }
      if (is_best) {
        best_slot_[row] = slot;
        best_distance_[row] = nearest;
        upper_[row] = get_upper_bound<kUseCodes>(row, slot, nearest);
      }
    }
  }

  /// Compares the centers of the panels that the bounds do not rule out.
  HWY_NOINLINE void assign_in_float64(Index row) {
    std::vector<Index> labels;
    for (size_t panel = 0; panel < state_.panels.count(); ++panel) {
      float& lower = lower_[panel * kBlockSize + row];
      if (lower > upper_[row] && panel != best_slot_[row] / kPanel) continue;
      lower = 0;
      const Index* label_at = state_.label_at.data();
      labels.insert(labels.end(), label_at + panel * kPanel,
                    label_at + std::min((panel + 1) * kPanel, state_.panels.size()));
    }
    ScaledRow point(cols_);
    point.load(state_.space.points(), rows_.begin + row, state_.space.scale());
    std::vector<double> squared(labels.size());
    lowdim::compute_reduced_distances(state_.centers.view(), 1.0, Norm::l2, point, labels.data(),
                                      labels.size(), squared.data());
    const double limit =
        *std::min_element(squared.begin(), squared.end()) * (1 + state_.tie_tolerance);
    Index best = std::numeric_limits<Index>::max();
    for (size_t i = 0; i < labels.size(); ++i)
      best = squared[i] <= limit ? std::min(best, labels[i]) : best;
    labels_[row] = best;
  }

  YinyangAssigner::State& state_;
  Range rows_;
  /// Empty if the samples' float32 values are stored.
  Matrix<float>& buffer_;
  size_t cols_;
  const float* values_[kBlockSize];
  float loaded_norms_[kBlockSize];
  const float* norms_;
  Index* labels_;
  float* upper_;
  float* lower_;
  RoundingBounds rounding_;

  Index active_rows_[kBlockSize + kLanes];
  Index best_slot_[kBlockSize];
  float best_distance_[kBlockSize];
  /// The second-smallest computed distance. Before `tighten_upper_bounds`, the smallest lower
  /// bound.
  HWY_ALIGN float second_distance_[kBlockSize];
};

void assign_block(YinyangAssigner::State& state, Range rows, Matrix<float>& buffer,
                  std::vector<LabelChange>& changes) {
  BlockAssigner(state, rows, buffer).run(changes);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(assign_block);
LOWDIM_KERNEL(label_by_codes);
}  // namespace lowdim
#endif
