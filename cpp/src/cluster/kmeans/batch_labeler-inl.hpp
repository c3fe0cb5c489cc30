// The kernel of `find_nearest_centers`: one pass that labels samples by their codes.
#if defined(LOWDIM_BATCH_LABELER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_BATCH_LABELER_INL
#undef LOWDIM_BATCH_LABELER_INL
#else
#define LOWDIM_BATCH_LABELER_INL
#endif

#include <hwy/cache_control.h>

#include "base/csr.hpp"
#include "cluster/kmeans/codes-inl.hpp"
#include "cluster/kmeans/nearest_centers.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Writes (row - origin) * factor, padded with zeros to the vector width, and returns its norm.
/// The norm's error shifts all of the row's squared distances equally, so it affects no comparison.
template <class T>
HWY_INLINE float convert_row(const T* row, size_t cols, const T* origin, T factor, float* out) {
  const hn::ScalableTag<T> d;
  constexpr size_t kCount = hn::MaxLanes(d);
  auto squares = hn::Zero(d);
  const auto convert = [&](size_t col, hn::Vec<decltype(d)> loaded) HWY_ATTR {
    const auto value = hn::Mul(hn::Sub(loaded, hn::LoadU(d, origin + col)), hn::Set(d, factor));
    squares = hn::MulAdd(value, value, squares);
    if constexpr (std::is_same_v<T, float>) {
      hn::StoreU(value, d, out + col);
    } else {
      store_doubles(value, out + col);
    }
  };
  size_t col = 0;
  for (; col + kCount <= cols; col += kCount) convert(col, hn::LoadU(d, row + col));
  if (col < cols) convert(col, hn::LoadN(d, row + col, cols - col));
  return std::sqrt(static_cast<float>(hn::ReduceSum(d, squares)));
}

/// Labels samples in batches. Each step covers a whole batch, which hides its latency.
class BatchLabeler {
 public:
  static constexpr size_t kBatchSize = kPassSize;

  BatchLabeler(const CenterCodes& centers, size_t cols)
      : centers_(centers),
        values_(make_filled_matrix(kBatchSize, round_up(cols, 2 * kLanes), 0.0F)),
        codes_(make_codes(kBatchSize, cols)),
        transposed_codes_(codes_.cols(), kBatchSize) {}

  template <class T>
  HWY_NOINLINE void encode(MatrixView<T> batch, const T* origin, T factor) {
    for (size_t i = 0; i < kBatchSize; ++i) {
      norms_[i] = convert_row(batch.row(std::min(i, batch.rows - 1)), batch.cols, origin, factor,
                              values_.row(i));
    }
    for (size_t i = 0; i < kBatchSize; ++i)
      write_code(values_.row(i), values_.cols(), norms_[i], codes_.row(i));
    for (size_t item = 0; item < centers_.item_count; item += kLanes) {
      for (size_t first = 0; first < kBatchSize; first += kLanes) {
        Ints block[kLanes];
        LOWDIM_UNROLL
        for (size_t i = 0; i < kLanes; ++i) block[i] = hn::Load(kI32, codes_.row(first + i) + item);
        transpose(kI32, block);
        LOWDIM_UNROLL
        for (size_t i = 0; i < kLanes; ++i)
          hn::Store(block[i], kI32, transposed_codes_.row(item + i) + first);
      }
    }
  }

  /// Meanwhile prefetches `upcoming`.
  HWY_NOINLINE void find_nearest(Span<const char> upcoming) {
    const size_t k = centers_.rows.rows();
    for (size_t byte = 0; byte < std::min<size_t>(upcoming.size(), 16384); byte += 64)
      hwy::Prefetch(&upcoming[byte]);
    for (Index run = 0; run < k; run += kRunSize) {
      Keys keys[kVectorsPerPass];
      find_smallest_bounds_by_lane<kRunSize>(transposed_codes_.data(), norms_, centers_,
                                             {run, std::min<size_t>(run + kRunSize, k)}, keys);
      for (size_t i = 0; i < kBatchSize; i += kLanes) {
        Ints first_keys = keys[i / kLanes].get_first_keys();
        Ints second_keys = keys[i / kLanes].get_second_keys();
        Ints labels = hn::Add(hn::And(first_keys, hn::Set(kI32, kRunSize - 1)), hn::Set(kI32, run));
        if (run > 0) {
          const Ints earlier = hn::LoadU(kI32, best_keys_ + i);
          labels = hn::IfThenElse(hn::Lt(first_keys, earlier), labels,
                                  hn::LoadU(kI32, as_ints(labels_ + i)));
          second_keys = hn::Min(hn::Min(second_keys, hn::LoadU(kI32, second_keys_ + i)),
                                hn::Max(first_keys, earlier));
          first_keys = hn::Min(first_keys, earlier);
        }
        hn::StoreU(labels, kI32, as_ints(labels_ + i));
        hn::StoreU(first_keys, kI32, best_keys_ + i);
        hn::StoreU(second_keys, kI32, second_keys_ + i);
      }
    }
  }

  HWY_INLINE Index get_label(size_t i) const {
    const float norm = norms_[i];
    if (!(norm < kMaxCodedNorm)) return kUncodedLabel;
    const RoundingBounds rounding(Keys::kRelativeError);
    const float upper = std::sqrt(Keys::get_squared_distance(best_keys_[i]) +
                                  CodeBounds(centers_, norm).get_width(labels_[i]));
    const float lower = std::sqrt(Keys::get_squared_distance(second_keys_[i]));
    return rounding.get_lower(norm, lower) > rounding.get_upper(norm, upper) ? labels_[i]
                                                                             : kAmbiguousLabel;
  }

 private:
  static constexpr std::int32_t kRunSize = 128;
  using Keys = SmallestKeys<kRunSize>;

  const CenterCodes& centers_;
  Matrix<float> values_;
  Matrix<std::int32_t> codes_;
  Matrix<std::int32_t> transposed_codes_;
  float norms_[kBatchSize];
  Index labels_[kBatchSize];
  std::int32_t best_keys_[kBatchSize];
  std::int32_t second_keys_[kBatchSize];
};

inline void label_by_codes(Points x, Range rows, const void* origin, double factor,
                           const CenterCodes& centers, Index* labels) {
  BatchLabeler labeler(centers, x.cols());
  x.visit([&](auto view) HWY_ATTR {
    using T = ValueOf<decltype(view)>;
    const auto get_address = [&](size_t row) {
      return reinterpret_cast<const char*>(view.row(std::min(row, view.rows)));
    };
    for (size_t first = rows.begin; first < rows.end; first += BatchLabeler::kBatchSize) {
      const Range batch{first, std::min(first + BatchLabeler::kBatchSize, rows.end)};
      labeler.encode(slice_rows(view, batch), static_cast<const T*>(origin),
                     static_cast<T>(factor));
      labeler.find_nearest({get_address(batch.end), get_address(batch.end + batch.size())});
      for (size_t i = 0; i < batch.size(); ++i) labels[first + i] = labeler.get_label(i);
    }
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
