#include "neighbors/exact/bit_sliced_index.hpp"

#include <hwy/base.h>

namespace lowdim {
namespace {

constexpr size_t kMinPrefetchBatchSize = 64;

template <class Function>
void for_each_set_bit(MatrixView<std::uint64_t> bits, size_t row, const Function& function) {
  for (size_t word = 0; word < bits.cols; ++word) {
    for (std::uint64_t rest = bits.row(row)[word]; rest != 0; rest &= rest - 1)
      function(64 * word + hwy::Num0BitsBelowLS1Bit_Nonzero64(rest));
  }
}

std::vector<Index> order_by_bit_count(const std::vector<Index>& bit_counts) {
  std::vector<Index> order = make_index_range(bit_counts.size());
  std::sort(order.begin(), order.end(), [&](Index a, Index b) {
    return std::pair(bit_counts[a], a) < std::pair(bit_counts[b], b);
  });
  return order;
}

}  // namespace

BitSlicedIndex::BitSlicedIndex(const MetricInput& input, const std::vector<Index>& rows,
                               ThreadPool& thread_pool)
    : PairwiseIndex(std::make_unique<BitDistances>(input, rows, thread_pool)),
      samples_(static_cast<const BitDistances&>(distances())),
      order_(order_by_bit_count(samples_.bit_counts())),
      sorted_bit_counts_(rows.size()),
      padding_feature_(get_column_count(input.table())),
      blocks_(ceil_div(rows.size(), kBitBlockSize), (padding_feature_ + size_t{1}) * kLineWords) {
  thread_pool.parallel_for_blocks(rows.size(), kBitBlockSize, [&](Range range, size_t) {
    std::uint64_t* block = blocks_.row(range.begin / kBitBlockSize);
    std::fill_n(block, blocks_.cols(), 0);
    for (size_t offset = 0; offset < range.size(); ++offset) {
      const Index sample = order_[range.begin + offset];
      sorted_bit_counts_[range.begin + offset] = samples_.bit_counts()[sample];
      for_each_set_bit(samples_.bits(), sample, [&](size_t feature) {
        block[feature * kLineWords + offset / 64] |= std::uint64_t{1} << offset % 64;
      });
    }
  });
}

void BitSlicedIndex::scan_block(size_t block, const std::vector<Index>& features, Index bit_count,
                                TopKSelector& selector) const {
  const size_t first = block * kBitBlockSize;
  const size_t size = std::min(kBitBlockSize, order_.size() - first);
  // Solves distance = limit for the intersection, at the block's smallest bit count.
  const double count_sum = static_cast<double>(bit_count) + sorted_bit_counts_[first];
  const double limit = selector.limit();
  const double similarity = std::max(1 - limit, 0.0);
  const double min_count =
      std::max((samples_.is_jaccard() ? count_sum * similarity / (1 + similarity)
                                      : (count_sum - limit) / 2) -
                   1e-4,
               0.0);
  if (min_count > std::min(bit_count, sorted_bit_counts_[first + size - 1])) return;
  SharedBitCount candidates[kBitBlockSize];
  const size_t candidate_count = filter_bit_block(
      blocks_.row(block), to_span(features), static_cast<Index>(std::ceil(min_count)), candidates);
  for (size_t i = 0; i < candidate_count && candidates[i].offset < size; ++i) {
    const size_t position = first + candidates[i].offset;
    selector.push(
        {samples_.to_reduced(bit_count + sorted_bit_counts_[position], candidates[i].count),
         order_[position]});
  }
}

void BitSlicedIndex::search(const MetricInput& queries, const std::vector<Index>& query_rows,
                            size_t k, const KnnResultHandler& handle_result,
                            ThreadPool& thread_pool) const {
  if (!is_binary(queries, thread_pool))
    return PairwiseIndex::search(queries, query_rows, k, handle_result, thread_pool);
  const BitDistances packed(queries, query_rows, thread_pool);
  const std::vector<Index> query_order = order_by_bit_count(packed.bit_counts());
  // A batch shares each block while it is in cache. Its size also bounds the time of a task.
  const size_t batch_size = std::clamp<size_t>(
      std::min((size_t{1} << 31) / blocks_.size(), query_rows.size() / (4 * thread_pool.size())), 1,
      256);
  thread_pool.parallel_for_blocks(query_rows.size(), batch_size, [&](Range range, size_t worker) {
    const Index* batch = &query_order[range.begin];
    std::vector<TopKSelector> selectors(range.size(), TopKSelector(k));
    std::vector<std::vector<Index>> features(range.size());
    for (size_t i = 0; i < range.size(); ++i) {
      for_each_set_bit(packed.bits(), batch[i], [&](Index bit) { features[i].push_back(bit); });
      features[i].resize(round_up(features[i].size(), kAdderInputCount), padding_feature_);
    }
    // The blocks with similar bit counts come first, since they lower the limits soonest.
    const size_t start = (std::lower_bound(sorted_bit_counts_.begin(), sorted_bit_counts_.end() - 1,
                                           packed.bit_counts()[batch[0]]) -
                          sorted_bit_counts_.begin()) /
                         kBitBlockSize;
    for (size_t step = 0; step < blocks_.rows(); ++step) {
      const size_t block = get_alternating_index(start, step, blocks_.rows());
      const size_t next_block =
          get_alternating_index(start, std::min(step + 1, blocks_.rows() - 1), blocks_.rows());
      for (size_t i = 0; i < range.size(); ++i) {
        // A small batch reads few of a block's lines.
        if (range.size() >= kMinPrefetchBatchSize)
          prefetch_row_part(blocks_, next_block, i, range.size());
        scan_block(block, features[i], packed.bit_counts()[batch[i]], selectors[i]);
      }
    }
    for (size_t i = 0; i < range.size(); ++i)
      handle_result(selectors[i].pop_sorted(batch[i]), worker);
    thread_pool.progress().add_units(range.size());
  });
}

}  // namespace lowdim
