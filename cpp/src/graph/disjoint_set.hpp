#pragma once

#include <vector>

#include "base/arrays.hpp"

namespace lowdim {

/// Union-find with path halving. Each set is identified by its root item.
class DisjointSet {
 public:
  explicit DisjointSet(size_t count) : parents_(make_index_range(count)) {}

  Index find(Index item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  /// The root of `first` becomes the root of the union. Returns whether the sets were distinct.
  bool unite(Index first, Index second) {
    first = find(first);
    second = find(second);
    parents_[second] = first;
    return first != second;
  }

 private:
  std::vector<Index> parents_;
};

}  // namespace lowdim
