#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "base/arrays.hpp"

namespace lowdim {

/// The edges of one cluster whose Ward distances are out of date, ordered by lower bounds.
///
/// The Ward distance between clusters of sizes m and s is sqrt(2 m s / (m + s)) times that of their
/// centroids. That factor grows with m, and is below sqrt(2 s). So if one cluster grows, and its
/// centroid moves by δ, the distance falls by at most δ sqrt(2 s).
class DeferredEdges {
 public:
  /// Whether at most a fifth of the edges have been removed since the last merge.
  bool is_selective() const { return 5 * size_ >= 4 * size_after_merge_; }

  /// `distance` is the current one to `node`, which has `node_size` samples.
  void push(double distance, Index node, double node_size) {
    const auto level = static_cast<size_t>(std::ilogb(2 * node_size - 1));  // ⌈log₂⌉
    if (heaps_.size() <= level) heaps_.resize(level + 1);
    std::vector<Entry>& heap = heaps_[level];
    heap.emplace_back((distance + get_max_decrease(level)) * (1 - kRelativeError), node);
    std::push_heap(heap.begin(), heap.end(), std::greater<>());
    ++size_;
  }

  /// Records that the cluster, of `size` samples, merged with `added_size` samples at `height`.
  void add_merge(double height, double size, double added_size) {
    path_length_ += height * std::sqrt(added_size / (2 * size * (size + added_size)));
    size_after_merge_ = size_;
  }

  /// Removes edges and passes their nodes to `consume`, until the lower bounds of the others exceed
  /// `limit`. `consume` returns the new limit.
  template <class Consume>
  void pop_up_to(double limit, const Consume& consume) {
    for (size_t level = 0; level < heaps_.size(); ++level) {
      const double max_decrease = get_max_decrease(level);
      for (std::vector<Entry>& heap = heaps_[level];
           !heap.empty() && heap.front().first <= limit + max_decrease; heap.pop_back(), --size_) {
        std::pop_heap(heap.begin(), heap.end(), std::greater<>());
        limit = consume(heap.back().second);
      }
    }
  }

  void append_nodes(std::vector<Index>& nodes) const {
    for (const std::vector<Entry>& heap : heaps_) {
      for (const Entry& entry : heap) nodes.push_back(entry.second);
    }
  }

 private:
  /// A distance plus the level's maximum decrease when it was computed, and a node.
  using Entry = std::pair<double, Index>;
  /// Covers the rounding errors of the distances and centroids.
  static constexpr double kRelativeError = 1e-7;

  double get_max_decrease(size_t level) const {
    return path_length_ * std::sqrt(static_cast<double>(size_t{2} << level));
  }

  /// The nodes of level i have at most 2ⁱ samples.
  std::vector<std::vector<Entry>> heaps_;
  size_t size_ = 0;
  size_t size_after_merge_ = 0;
  /// The total distance that the centroid has moved.
  double path_length_ = 0;
};

}  // namespace lowdim
