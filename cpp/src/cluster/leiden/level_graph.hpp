#pragma once

#include <hwy/base.h>
#include <hwy/cache_control.h>

#include "graph/weighted_graph.hpp"

namespace lowdim {

template <class T>
struct HugePageAllocator {
  using value_type = T;

  HugePageAllocator() = default;
  template <class Other>
  explicit HugePageAllocator(HugePageAllocator<Other> /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(detail::allocate(count * sizeof(T))); }
  void deallocate(T* values, size_t /*count*/) { detail::Release()(values); }
  bool operator==(HugePageAllocator /*other*/) const { return true; }
  bool operator!=(HugePageAllocator /*other*/) const { return false; }
};

/// One value for each vertex. With small pages, most random accesses would miss the TLB.
template <class T>
using VertexArray = std::vector<T, HugePageAllocator<T>>;

/// The input graph of Leiden, or an aggregation of it. Each edge is stored at both ends.
struct LevelGraph {
  /// The weights are positive, and there are no self-loops.
  Csr<Edge> edges;
  /// Each vertex's weighted degree, which includes its self-loop.
  VertexArray<double> degrees;
  double degree_sum = 0;
  size_t entry_count = 0;

  size_t size() const { return degrees.size(); }

  /// Prefetches the rows that a loop over `vertices` reads soon after `index`. Unless it is
  /// inlined, GCC removes the call as having no effect.
  HWY_INLINE void prefetch_rows(Span<const Index> vertices, size_t index) const {
    const size_t last = vertices.size() - 1;
    hwy::Prefetch(&edges.rows[vertices[std::min(index + 16, last)]]);
    const Index vertex = vertices[std::min(index + 8, last)];
    hwy::Prefetch(&degrees[vertex]);
    const Span<const Edge> row = edges[vertex];
    for (size_t offset = 0; offset <= 32; offset += 8)
      hwy::Prefetch(row.begin() + std::min(offset, row.size()));
  }

  /// The number of vertices that have about `entries_per_block` entries.
  size_t get_block_size(size_t entries_per_block) const {
    return ceil_div(entries_per_block, entry_count / size() + 1);
  }
};

/// `weight` if `condition` holds, and otherwise 0, without a branch.
inline float mask_weight(float weight, bool condition) {
  return hwy::BitCastScalar<float>(hwy::BitCastScalar<std::uint32_t>(weight) &
                                   -static_cast<std::uint32_t>(condition));
}

}  // namespace lowdim
