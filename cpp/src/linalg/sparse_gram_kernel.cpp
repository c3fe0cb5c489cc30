#include <numeric>

#include "linalg/gram.hpp"
#include "matrix/duplicates.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/sparse_gram_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Up to `kMaxPartialSumLength` consecutive rows, both as sparse columns and centered.
class RowBlock {
 public:
  explicit RowBlock(size_t cols) : centered_(cols, kMaxPartialSumLength), starts_(cols + 2) {}

  void load(const SparseRows& x, Range rows, const std::vector<double>& mean, double factor) {
    std::vector<float> zero_row(x.cols);
    for (size_t col = 0; col < x.cols; ++col)
      zero_row[col] = static_cast<float>(-mean[col] * factor);
    for (size_t item = 0; item < rows.size(); ++item) centered_.set_item(item, zero_row.data());

    // Counting sort by column. The second pass moves each start one position to the left.
    const Range entries{get_nonzero_range(x, rows.begin).begin,
                        get_nonzero_range(x, rows.end - 1).end};
    std::fill(starts_.begin(), starts_.end(), 0);
    for (size_t entry = entries.begin; entry < entries.end; ++entry)
      ++starts_[x.columns[entry] + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_.resize(entries.size());
    for (Index item = 0; item < rows.size(); ++item) {
      for_each_entry(x, rows.begin + item, [&](size_t col, double value) {
        const auto offset = static_cast<Index>(item * kPanel);
        entries_[starts_[col + 1]++] = {offset, static_cast<float>(value * factor)};
        centered_.panel(col / kPanel)[offset + col % kPanel] =
            static_cast<float>((value - mean[col]) * factor);
      });
    }
  }

  /// Adds to row j of `sums` the products of sparse column j with the centered columns of `panel`,
  /// for each j from that panel on.
  HWY_NOINLINE void add_products(size_t panel, double* sums) const {
    constexpr size_t kVectors = kPanel / kLanes;
    const float* centered = centered_.panel(panel);
    for (size_t col = panel * kPanel; col < centered_.size(); ++col, sums += kPanel) {
      // Two sets of accumulators hide the latency of the additions.
      Floats products[2][kVectors];
      for (auto& set : products) std::fill_n(set, kVectors, hn::Zero(kF32));
      const auto add = [&](Entry entry, Floats* set) HWY_ATTR {
        LOWDIM_UNROLL
        for (size_t v = 0; v < kVectors; ++v)
          set[v] = hn::MulAdd(hn::Set(kF32, entry.value),
                              hn::Load(kF32, centered + entry.offset + v * kLanes), set[v]);
      };
      const Entry* entry = entries_.data() + starts_[col];
      const Entry* end = entries_.data() + starts_[col + 1];
      for (; end - entry > 1; entry += 2) {
        add(entry[0], products[0]);
        add(entry[1], products[1]);
      }
      if (entry < end) add(*entry, products[0]);
      LOWDIM_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        const Floats total = products[0][v] + products[1][v];
        double* out = sums + v * kLanes;
        hn::Store(hn::Load(kF64, out) + hn::PromoteLowerTo(kF64, total), kF64, out);
        hn::Store(hn::Load(kF64, out + kDoubleLanes) + hn::PromoteUpperTo(kF64, total), kF64,
                  out + kDoubleLanes);
      }
    }
  }

 private:
  struct Entry {
    /// The position of the entry's row in a panel of `centered_`.
    Index offset;
    float value;
  };

  Panels<float> centered_;
  std::vector<size_t> starts_;
  std::vector<Entry> entries_;
};

void compute_sparse_scatter(const SparseRows& x, const std::vector<double>& mean, double factor,
                            Matrix<double>& scatter, ThreadPool& thread_pool) {
  constexpr size_t kBlocksPerBatch = 8;
  constexpr size_t kBatchSize = kBlocksPerBatch * kMaxPartialSumLength;
  const size_t panel_count = ceil_div(x.cols, kPanel);
  std::vector<Matrix<double>> sums;
  sums.reserve(panel_count);
  for (size_t panel = 0; panel < panel_count; ++panel)
    sums.push_back(make_filled_matrix(x.cols - panel * kPanel, kPanel, 0.0));
  std::vector<RowBlock> blocks;
  blocks.reserve(kBlocksPerBatch);
  for (size_t block = 0; block < kBlocksPerBatch; ++block) blocks.emplace_back(x.cols);

  thread_pool.progress().begin_stage("covariance", x.rows);
  for (size_t first = 0; first < x.rows; first += kBatchSize) {
    const size_t row_count = std::min(kBatchSize, x.rows - first);
    thread_pool.parallel_for_blocks(row_count, kMaxPartialSumLength, [&](Range rows, size_t) {
      blocks[rows.begin / kMaxPartialSumLength].load(x, {first + rows.begin, first + rows.end},
                                                     mean, factor);
    });
    thread_pool.parallel_for(panel_count, [&](size_t panel, size_t) {
      for (size_t block = 0; block < ceil_div(row_count, kMaxPartialSumLength); ++block)
        blocks[block].add_products(panel, sums[panel].data());
    });
    thread_pool.progress().add_units(row_count);
  }
  thread_pool.parallel_for_blocks(x.cols, kPanel, [&](Range cols, size_t) {
    for (size_t row = cols.begin; row < x.cols; ++row) {
      const double* products = sums[cols.begin / kPanel].row(row - cols.begin);
      for (size_t col = cols.begin; col < std::min(cols.end, row + 1); ++col)
        scatter.row(row)[col] = scatter.row(col)[row] =
            products[col - cols.begin] / factor / factor;
    }
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(compute_sparse_scatter);
}  // namespace lowdim
#endif
