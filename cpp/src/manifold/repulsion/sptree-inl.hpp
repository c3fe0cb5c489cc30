// The space-partitioning tree: binary, quadtree or octree.
#if defined(LOWDIM_SPTREE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_SPTREE_INL
#undef LOWDIM_SPTREE_INL
#else
#define LOWDIM_SPTREE_INL
#endif

#include "base/thread_pool.hpp"
#include "manifold/common/soa_matrix-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Each cell is the bounding box of its points, bisected along every axis, so an outlier or a
/// near-duplicate adds at most one level. A point has `kExtraValues` values after its coordinates,
/// which cells also average.
template <size_t kDims, size_t kExtraValues, size_t kLeafSize>
class SpTree {
 public:
  static constexpr size_t kChildCount = kDims == 3 ? 8 : 4;
  static constexpr size_t kValueCount = kDims + kExtraValues;

  /// The children of one cell, as a structure of arrays so that one SIMD operation tests them all.
  struct alignas(32) Node {
    /// The mean values, followed by the point count, which is 0 for an unused child.
    float mass[kValueCount + 1][kChildCount];
    float side_squared[kChildCount];
    /// A node index, or the bitwise complement of a leaf index.
    std::int32_t link[kChildCount];
  };
  struct Leaf {
    Range range;
    BoundingBox box;
  };

  /// The sources that act on a box: the cells that are well separated from all of it, and the
  /// leaves that are in no such cell.
  struct InteractionList {
    explicit InteractionList(size_t count)
        : cells(count, kValueCount + 1), leaves(count + kMaxLanes), nodes(count + kMaxLanes) {}
    /// Laid out as `Node::mass`, with capacity for every point.
    SoaMatrix cells;
    size_t cell_count = 0;
    Matrix<std::int32_t> leaves;
    size_t leaf_count = 0;
    /// The traversal queue. Callers may use it as scratch space between traversals.
    Matrix<std::int32_t> nodes;
  };

  explicit SpTree(size_t count)
      : points_(count, kValueCount + 1),
        scratch_(count, kValueCount + 1),
        nodes_(count + 1),
        leaves_(count),
        leaf_terms_(count) {}

  void set_point(size_t index, Index original, const float* values) {
    for (size_t plane = 0; plane < kValueCount; ++plane) points_.axis(plane)[index] = values[plane];
    points_.axis(kValueCount)[index] = hwy::BitCastScalar<float>(original);
  }
  void set_points(const SoaMatrix& values) {
    for (size_t plane = 0; plane < kValueCount; ++plane)
      std::copy_n(values.axis(plane), values.size(), points_.axis(plane));
    for (Index i = 0; i < values.size(); ++i)
      points_.axis(kValueCount)[i] = hwy::BitCastScalar<float>(i);
  }

  /// Builds one tree for each range in `roots`. The points must have been set.
  void build(const std::vector<Range>& roots, ThreadPool& thread_pool) {
    const size_t n = points_.size();
    std::vector<Cell> level;
    level.reserve(roots.size());
    for (const Range root : roots)
      level.push_back({root, compute_bounds(points_, kDims, root), level.size()});
    node_count_ = root_count_ = roots.size();
    leaf_count_ = 0;
    // The upper levels are split breadth first. One task then builds each small cell's subtree.
    const size_t max_subtree_size = std::max(n / 32, 16 * kLeafSize);
    while (!level.empty()) {
      std::vector<std::vector<Cell>> children(level.size());
      thread_pool.parallel_for(level.size(), [&](size_t i, size_t) HWY_ATTR {
        std::vector<Cell>& pending = children[i];
        split_cell(level[i], pending);
        while (level[i].range.size() <= max_subtree_size && !pending.empty()) {
          const Cell cell = pending.back();
          pending.pop_back();
          split_cell(cell, pending);
        }
      });
      level.clear();
      for (const auto& cells : children) level.insert(level.end(), cells.begin(), cells.end());
    }
  }

  /// The points, sorted by cell.
  const SoaMatrix& points() const { return points_; }
  Index get_original_index(size_t sorted_index) const {
    return hwy::BitCastScalar<Index>(points_.axis(kValueCount)[sorted_index]);
  }
  /// Leaf indices depend on thread scheduling. Everything else is deterministic.
  const Leaf& leaf(size_t leaf_index) const { return leaves_[leaf_index]; }

  /// The sum of `term(leaf, interactions)` over the leaves, added in a deterministic order.
  template <class Term>
  double sum_leaves(ThreadPool& thread_pool, const Term& term) {
    if (!interaction_lists_) interaction_lists_.emplace(thread_pool, points_.size());
    std::fill(leaf_terms_.begin(), leaf_terms_.end(), 0.0F);
    thread_pool.parallel_for_blocks(
        leaf_count_, 8, [&](Range leaf_indices, size_t worker) HWY_ATTR {
          for (size_t leaf_index = leaf_indices.begin; leaf_index < leaf_indices.end;
               ++leaf_index) {
            leaf_terms_[leaves_[leaf_index].range.begin] =
                static_cast<float>(term(leaves_[leaf_index], (*interaction_lists_)[worker]));
          }
        });
    return thread_pool.parallel_sum(leaf_terms_.size(), 1 << 13, [&](Range range, size_t) {
      return std::accumulate(leaf_terms_.data() + range.begin, leaf_terms_.data() + range.end, 0.0);
    });
  }

  /// Fills `interactions` for `box`. A cell is well separated if its longest side, taken as at
  /// least `min_side`, subtends at most `angle`.
  HWY_NOINLINE void find_interactions(const BoundingBox& box, float angle, float min_side,
                                      InteractionList& interactions) const {
    const hn::CappedTag<float, kChildCount> d;
    const hn::RebindToSigned<decltype(d)> di;
    size_t cells = 0;
    size_t nodes = root_count_;
    size_t leaves = 0;
    std::iota(interactions.nodes.data(), interactions.nodes.data() + nodes, 0);
    for (size_t next = 0; next < nodes; ++next) {
      const Node& node = nodes_[interactions.nodes[next]];
      for (size_t child = 0; child < kChildCount; child += hn::Lanes(d)) {
        auto squared_distance = hn::Zero(d);
        LOWDIM_UNROLL
        for (size_t axis = 0; axis < kDims; ++axis) {
          const auto center = hn::Load(d, node.mass[axis] + child);
          const auto difference = hn::Sub(
              center, hn::Clamp(center, hn::Set(d, box.low[axis]), hn::Set(d, box.high[axis])));
          squared_distance = hn::MulAdd(difference, difference, squared_distance);
        }
        const auto used = hn::Gt(hn::Load(d, node.mass[kValueCount] + child), hn::Zero(d));
        const auto far =
            hn::And(used, hn::Le(hn::Load(d, node.side_squared + child),
                                 hn::MulSub(squared_distance, hn::Set(d, angle * angle),
                                            hn::Set(d, min_side * min_side))));
        LOWDIM_UNROLL
        for (size_t plane = 0; plane <= kValueCount; ++plane) {
          store_compressed(hn::Load(d, node.mass[plane] + child), far, d,
                           interactions.cells.axis(plane) + cells);
        }
        cells += hn::CountTrue(d, far);

        const auto link = hn::Load(di, node.link + child);
        const auto near = hn::RebindMask(di, hn::AndNot(far, used));
        const auto near_leaf = hn::And(near, hn::IsNegative(link));
        const auto near_node = hn::AndNot(near_leaf, near);
        store_compressed(hn::Not(link), near_leaf, di, interactions.leaves.data() + leaves);
        store_compressed(link, near_node, di, interactions.nodes.data() + nodes);
        leaves += hn::CountTrue(di, near_leaf);
        nodes += hn::CountTrue(di, near_node);
      }
    }
    interactions.cell_count = cells;
    interactions.leaf_count = leaves;
  }

 private:
  struct Cell {
    Range range;
    BoundingBox box;
    size_t node;
  };

  /// Fills the node of `cell`, and appends its non-leaf children to `pending`.
  HWY_NOINLINE void split_cell(const Cell& cell, std::vector<Cell>& pending) {
    size_t axes[kDims];
    std::iota(axes, axes + kDims, 0);
    std::sort(axes, axes + kDims,
              [&](size_t a, size_t b) { return cell.box.side(a) > cell.box.side(b); });
    Range parts[kChildCount] = {cell.range};
    size_t count = 1;
    for (const size_t axis : axes) {
      // Bisecting a short side, or a part that is already a leaf, would only underfill the leaves.
      if (cell.box.side(axis) < cell.box.side(axes[0]) / 2) break;
      for (size_t part = count; part-- > 0;) {
        Range& range = parts[part];
        if (range.size() <= kLeafSize) continue;
        const size_t middle = partition(range, axis, cell.box.middle(axis));
        if (middle > range.begin && middle < range.end)
          parts[count++] = {middle, std::exchange(range.end, middle)};
      }
    }
    if (count == 1 && cell.range.size() > kLeafSize) {
      // The points coincide, or the midpoint of their box rounds to an endpoint.
      const size_t middle = cell.range.begin + cell.range.size() / 2;
      parts[count++] = {middle, std::exchange(parts[0].end, middle)};
    }

    Node& node = nodes_[cell.node] = Node{};
    for (size_t child = 0; child < count; ++child) {
      const Range range = parts[child];
      const BoundingBox box = compute_bounds(points_, kDims, range);
      for (size_t axis = 0; axis < kDims; ++axis)
        node.mass[axis][child] = compute_mean(range, axis, box.low[axis]);
      for (size_t plane = kDims; plane < kValueCount; ++plane)
        node.mass[plane][child] = compute_mean(range, plane, points_.axis(plane)[range.begin]);
      node.mass[kValueCount][child] = static_cast<float>(range.size());
      node.side_squared[child] = box.longest_side() * box.longest_side();
      if (range.size() <= kLeafSize) {
        const size_t leaf_index = leaf_count_++;
        leaves_[leaf_index] = {range, box};
        node.link[child] = ~static_cast<std::int32_t>(leaf_index);
      } else {
        pending.push_back({range, box, node_count_++});
        node.link[child] = static_cast<std::int32_t>(pending.back().node);
      }
    }
  }

  HWY_INLINE float compute_mean(Range range, size_t axis, float origin) const {
    const Floats shift = hn::Set(kF32, origin);
    Floats sum = hn::Zero(kF32);
    for (size_t i = range.begin; i < range.end; i += kLanes) {
      sum = hn::Add(
          sum, hn::Sub(hn::LoadNOr(shift, kF32, points_.axis(axis) + i, range.end - i), shift));
    }
    return origin + hn::ReduceSum(kF32, sum) / static_cast<float>(range.size());
  }

  /// Moves the points below `pivot` to the front of `range`, and returns their end index.
  HWY_INLINE size_t partition(Range range, size_t axis, float pivot) {
    size_t lower = range.begin;
    size_t upper = range.begin;
    const auto partition_vector = [&](size_t first, size_t count) HWY_ATTR {
      const auto valid = hn::FirstN(kF32, count);
      const auto below = hn::And(
          valid, hn::Lt(hn::LoadN(kF32, points_.axis(axis) + first, count), hn::Set(kF32, pivot)));
      const auto above = hn::AndNot(below, valid);
      LOWDIM_UNROLL
      for (size_t plane = 0; plane <= kValueCount; ++plane) {
        // No store extends past the values just loaded, so none overwrites another cell.
        const Floats values = hn::LoadN(kF32, points_.axis(plane) + first, count);
        hn::StoreN(hn::Compress(values, below), kF32, points_.axis(plane) + lower, count);
        hn::StoreN(hn::Compress(values, above), kF32, scratch_.axis(plane) + upper, count);
      }
      lower += hn::CountTrue(kF32, below);
      upper += hn::CountTrue(kF32, above);
    };
    size_t first = range.begin;
    for (; first + kLanes <= range.end; first += kLanes) partition_vector(first, kLanes);
    if (first < range.end) partition_vector(first, range.end - first);
    for (size_t plane = 0; plane <= kValueCount; ++plane) {
      std::copy(scratch_.axis(plane) + range.begin, scratch_.axis(plane) + upper,
                points_.axis(plane) + lower);
    }
    return lower;
  }

  /// The values, followed by each point's original index, bit-cast to float.
  SoaMatrix points_;
  SoaMatrix scratch_;
  Matrix<Node> nodes_;
  Matrix<Leaf> leaves_;
  std::atomic<size_t> node_count_{0};
  std::atomic<size_t> leaf_count_{0};
  /// The roots are the first nodes.
  size_t root_count_ = 0;
  /// Each leaf's term in `sum_leaves`, at the index of its first point.
  std::vector<float> leaf_terms_;
  std::optional<PerWorker<InteractionList>> interaction_lists_;
};

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
