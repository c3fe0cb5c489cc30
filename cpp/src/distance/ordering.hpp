#pragma once

#include <functional>
#include <vector>

#include "base/thread_pool.hpp"

namespace lowdim {

struct KeyIndexPair {
  double key;
  Index row;

  bool operator<(const KeyIndexPair& other) const {
    return key < other.key || (key == other.key && row < other.row);
  }
};

/// Sets the keys of the rows in a range, and returns the index at which to split it.
using SplitRule = std::function<size_t(KeyIndexPair* rows, Range range, size_t worker)>;

/// Called after each split with the two subranges and their keys.
using SplitCallback = std::function<void(const KeyIndexPair* rows, Range lower, Range upper)>;

/// Recursively partitions `rows` by key, until each partition fits in a panel. If there are
/// `roots`, those ranges are partitioned separately.
std::vector<Index> order_by_splits(std::vector<Index> rows, const SplitRule& rule,
                                   ThreadPool& thread_pool, const SplitCallback& on_split = {},
                                   std::vector<Range> roots = {});

/// Orders `rows` by a tree of 2-means splits on the first `cols` columns, so that each panel
/// holds rows that are close to each other. Values must be below 2¹⁴. `roots` is as above.
std::vector<Index> order_by_two_means(MatrixView<std::int16_t> x, size_t cols,
                                      std::vector<Index> rows, ThreadPool& thread_pool,
                                      std::vector<Range> roots = {}, int iteration_count = 4);

/// Like `order_by_two_means`, for values of any scale. Each range is halved along the line through
/// an approximate farthest pair.
std::vector<Index> order_by_farthest_pair_splits(MatrixView<double> x, ThreadPool& thread_pool);

/// The index at position `step` of the sequence `start`, `start` - 1, `start` + 1, `start` - 2,
/// ..., modulo `count`.
constexpr size_t get_alternating_index(size_t start, size_t step, size_t count) {
  const size_t index = step % 2 == 0 ? start + step / 2 : start + count - 1 - step / 2;
  return index >= count ? index - count : index;
}

}  // namespace lowdim
