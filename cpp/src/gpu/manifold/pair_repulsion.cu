// Repulsion summed over pairs of a point and a source: another point, or a node of a tree.
#include "gpu/manifold/repulsion.hpp"
#include "gpu/runtime/algorithms.hpp"

namespace lowdim::gpu {
namespace {

template <size_t kDims>
struct RepulsionSum {
  /// Adds `weight` points at `source`.
  LOWDIM_DEVICE void add_source(const Vector<kDims>& point, const float* source, float weight,
                                float dof) {
    float differences[kDims];
    const float w = compute_similarity<kDims>(point.values, source, differences);
    const float q = weight * (dof == 1 ? w : raise_to_dof(w, dof));
    potential += q;
    for (size_t axis = 0; axis < kDims; ++axis) force[axis] += q * w * differences[axis];
  }

  Vector<kDims> force;
  float potential;
};

/// An implicit tree over the points in Morton order: a node of level l holds 4^l consecutive
/// points.
struct TreeShape {
  explicit TreeShape(size_t count) : point_count(static_cast<Index>(count)) {
    while (size_t{1} << (2 * top_level) < count) ++top_level;
    capacity = static_cast<Index>(2 * round_up(count, size_t{1} << top_level));
  }

  /// The offset of the node of `level` whose first point is `first`.
  constexpr Index get_node(Index level, Index first) const {
    return capacity - (capacity >> level) + (first >> (2 * level));
  }
  constexpr Index get_size(Index level, Index first) const {
    return std::min(Index{1} << (2 * level), point_count - first);
  }

  Index point_count;
  Index top_level = 0;
  Index capacity;
};

/// A node's centroid, and in the last lane the squared diagonal of its bounding box.
using Node = Vector<4>;

template <size_t kDims>
Buffer<Index> sort_by_morton_code(Stream& stream, const PointBuffer<kDims>& positions,
                                  const BoundingBox& box) {
  constexpr size_t kBitCount = kDims == 2 ? 24 : 21;
  // Coordinates beyond this are compressed logarithmically, so that outliers leave enough bits.
  constexpr float kLinearRange = 256;
  Vector<kDims> low{};
  float side = 1e-30F;
  for (size_t axis = 0; axis < kDims; ++axis) {
    low[axis] = std::asinh(box.low[axis] / kLinearRange);
    side = std::max(side, std::asinh(box.high[axis] / kLinearRange) - low[axis]);
  }
  Buffer<std::uint64_t> codes(stream, positions.size());
  launch(stream, positions.size(),
         [=, positions = positions.data(), codes = codes.data()] LOWDIM_DEVICE(Index point) {
           std::uint64_t code = 0;
           for (size_t axis = 0; axis < kDims; ++axis) {
             const float fraction =
                 (std::asinh(positions[point][axis] / kLinearRange) - low[axis]) / side;
             const auto cell =
                 static_cast<std::uint64_t>(hn::Clamp(fraction, 0, 1) * ((1 << kBitCount) - 1));
             for (size_t bit = 0; bit < kBitCount; ++bit)
               code |= (cell >> bit & 1) << (kDims * bit + axis);
           }
           codes[point] = code;
         });
  return sort_keys(stream, codes);
}

template <size_t kDims>
Buffer<Node> build_tree(Stream& stream, const PointBuffer<kDims>& positions,
                        const Buffer<Index>& order, TreeShape shape) {
  Buffer<Node> node_buffer(stream, shape.capacity);
  Buffer<BoundingBox> box_buffer(stream, shape.capacity);
  const DevicePointer<Node> nodes = node_buffer.data();
  const DevicePointer<BoundingBox> boxes = box_buffer.data();
  launch(stream, shape.point_count,
         [=, positions = positions.data(), order = order.data()] LOWDIM_DEVICE(Index rank) {
           Node node{};
           BoundingBox box;
           for (size_t axis = 0; axis < kDims; ++axis)
             node[axis] = box.low[axis] = box.high[axis] = positions[order[rank]][axis];
           nodes[rank] = node;
           boxes[rank] = box;
         });
  for (Index level = 1; level <= shape.top_level; ++level) {
    launch(stream, ceil_div(shape.point_count, size_t{1} << (2 * level)),
           [=] LOWDIM_DEVICE(Index index) {
             const Index first = index << (2 * level);
             const Index size = shape.get_size(level, first);
             Node node{};
             BoundingBox box;
             for (Index child = first; child < first + size; child += Index{1} << (2 * level - 2)) {
               const float fraction =
                   static_cast<float>(shape.get_size(level - 1, child)) / static_cast<float>(size);
               for (size_t axis = 0; axis < kDims; ++axis)
                 node[axis] += fraction * nodes[shape.get_node(level - 1, child)][axis];
               box.include(boxes[shape.get_node(level - 1, child)]);
             }
             for (size_t axis = 0; axis < kDims; ++axis) {
               // Rounding must not move the centroid of coincident points.
               node[axis] = hn::Clamp(node[axis], box.low[axis], box.high[axis]);
               node[3] += (box.high[axis] - box.low[axis]) * (box.high[axis] - box.low[axis]);
             }
             nodes[shape.get_node(level, first)] = node;
             boxes[shape.get_node(level, first)] = box;
           });
  }
  return node_buffer;
}

}  // namespace

template <size_t kDims>
double compute_exact_repulsion(Stream& stream, const PointBuffer<kDims>& positions, float dof,
                               PointBuffer<kDims>& forces) {
  // The sources are divided among this many threads, since this method is for few points.
  constexpr size_t kChunkCount = 32;
  const auto n = static_cast<Index>(positions.size());
  const auto chunk_size = static_cast<Index>(ceil_div(n, kChunkCount));
  Buffer<RepulsionSum<kDims>> partial_sums(stream, n * kChunkCount);
  const DevicePointer<RepulsionSum<kDims>> sums = partial_sums.data();
  launch(stream, partial_sums.size(), [=, positions = positions.data()] LOWDIM_DEVICE(Index index) {
    const Index point = index % n;
    const Index first = index / n * chunk_size;
    const Vector<kDims> position = positions[point];
    RepulsionSum<kDims> sum{};
    for (Index other = first; other < std::min(first + chunk_size, n); ++other)
      sum.add_source(position, Vector<kDims>(positions[other]).values, other == point ? 0 : 1, dof);
    sums[index] = sum;
  });
  Buffer<float> potentials(stream, n);
  launch(stream, n,
         [=, forces = forces.data(), potentials = potentials.data()] LOWDIM_DEVICE(Index point) {
           RepulsionSum<kDims> total{};
           for (size_t chunk = 0; chunk < kChunkCount; ++chunk) {
             total.force += sums[chunk * n + point].force;
             total.potential += sums[chunk * n + point].potential;
           }
           forces[point] = total.force;
           potentials[point] = total.potential;
         });
  return compute_sum(stream, potentials);
}

template <size_t kDims>
double compute_tree_repulsion(Stream& stream, const PointBuffer<kDims>& positions,
                              const BoundingBox& box, double angle, float dof,
                              PointBuffer<kDims>& forces) {
  const TreeShape shape(positions.size());
  const Buffer<Index> order = sort_by_morton_code(stream, positions, box);
  const Buffer<Node> nodes = build_tree(stream, positions, order, shape);
  Buffer<float> potentials(stream, shape.point_count);
  launch(stream, shape.point_count,
         [=, squared_angle = static_cast<float>(angle * angle), nodes = nodes.data(),
          order = order.data(), forces = forces.data(),
          potentials = potentials.data()] LOWDIM_DEVICE(Index rank) {
           Vector<kDims> position{};
           for (size_t axis = 0; axis < kDims; ++axis) position[axis] = nodes[rank][axis];
           RepulsionSum<kDims> sum{};
           // A depth-first traversal needs no stack: the next node is the largest that starts at
           // `first`.
           for (Index first = 0, level = shape.top_level; first < shape.point_count;) {
             const Node node = nodes[shape.get_node(level, first)];
             float squared_distance = 0;
             for (size_t axis = 0; axis < kDims; ++axis)
               squared_distance += (position[axis] - node[axis]) * (position[axis] - node[axis]);
             if (node[3] > squared_angle * squared_distance) {
               --level;
               continue;
             }
             const Index size = shape.get_size(level, first);
             sum.add_source(position, node.values,
                            static_cast<float>(rank - first < size ? size - 1 : size), dof);
             first += size;
             level = count_trailing_zeros(first) / 2;
           }
           forces[order[rank]] = sum.force;
           potentials[rank] = sum.potential;
         });
  return compute_sum(stream, potentials);
}

template double compute_exact_repulsion(Stream&, const PointBuffer<2>&, float, PointBuffer<2>&);
template double compute_exact_repulsion(Stream&, const PointBuffer<3>&, float, PointBuffer<3>&);
template double compute_tree_repulsion(Stream&, const PointBuffer<2>&, const BoundingBox&, double,
                                       float, PointBuffer<2>&);
template double compute_tree_repulsion(Stream&, const PointBuffer<3>&, const BoundingBox&, double,
                                       float, PointBuffer<3>&);

}  // namespace lowdim::gpu
