#include "manifold/hyperbolic/tree_layout.hpp"

#include "base/random.hpp"
#include "linalg/product.hpp"
#include "poincare/ball.hpp"

namespace lowdim {
namespace {

/// The spanning forest, with a virtual node as the parent of its roots.
struct Forest {
  explicit Forest(const std::vector<Index>& parents)
      : children(parents.size() + 1), sizes(children.size(), 1), heights(children.size()) {
    for (Index node = 0; node < parents.size(); ++node) children[parents[node]].push_back(node);
    for (std::vector<Index> stack = children.back(); !stack.empty();) {
      order.push_back(stack.back());
      stack.pop_back();
      stack.insert(stack.end(), children[order.back()].begin(), children[order.back()].end());
    }
    for (auto node = order.rbegin(); node != order.rend(); ++node) {
      sizes[parents[*node]] += sizes[*node];
      heights[parents[*node]] = std::max(heights[parents[*node]], heights[*node] + 1);
    }
  }

  std::vector<std::vector<Index>> children;
  std::vector<double> sizes;
  std::vector<double> heights;
  /// The nodes in depth-first preorder.
  std::vector<Index> order;
};

/// Writes to `out` the unit vector at `angle` from `from`: counterclockwise in two dimensions, and
/// otherwise in a random direction, since random directions are nearly orthogonal in high
/// dimensions.
void rotate_direction(const double* from, size_t dims, double angle, Random random, double* out) {
  if (dims == 2) {
    out[0] = -from[1];
    out[1] = from[0];
  } else {
    for (size_t axis = 0; axis < dims; ++axis) out[axis] = random.normal();
    axpy(-dot(out, from, dims), from, dims, out);
  }
  const double sine = std::sin(angle) / l2_norm(out, dims);
  for (size_t axis = 0; axis < dims; ++axis)
    out[axis] = std::cos(angle) * from[axis] + sine * out[axis];
}

}  // namespace

TreeLayout initialize_tree_layout(const GraphClosure& closure, size_t dims, double max_radius,
                                  std::uint64_t seed) {
  const size_t n = closure.size();
  Forest forest(closure.parents);
  // In an undirected graph a child's cap must be about as deep as it is wide, or it would be nearer
  // to its grandparent than to its own children.
  const double power = closure.directed ? 1 : 0.5;
  const double min_angle = std::pow(1 / std::cosh(max_radius / 2), 1 / power);
  // Random directions pack less densely than the sphere's dimension would allow.
  const double area_exponent = 1 / static_cast<double>(std::min<size_t>(dims - 1, 4));
  constexpr double kShrinkFactor = 0.75;

  Matrix<double> points = make_filled_matrix(n + 1, dims, 0.0);
  points.row(n)[0] = 1;
  std::vector<double> angles(n + 1, M_PI);
  const auto divide_cap = [&](Index parent) {
    double cumulative_fraction = 0;
    for (const Index child : forest.children[parent]) {
      const double fraction = forest.sizes[child] / (forest.sizes[parent] - (parent == n ? 1 : 0));
      const double center_offset = 2 * cumulative_fraction + fraction - 1;
      cumulative_fraction += fraction;
      // A deep subtree narrows slowly enough to leave some angle for its last level.
      const double min_ratio =
          std::pow(min_angle / angles[parent], 1 / (forest.heights[child] + 1));
      const double ratio =
          fraction == 1 ? 1
                        : std::max(kShrinkFactor * std::pow(fraction, area_exponent), min_ratio);
      angles[child] = ratio * angles[parent];
      const double rotation_angle = dims == 2 ? center_offset * angles[parent]
                                              : (1 - ratio) * std::min(angles[parent], M_PI / 2);
      rotate_direction(points.row(parent), dims, rotation_angle, Random(seed, child),
                       points.row(child));
    }
  };
  divide_cap(n);
  for (const Index node : forest.order) divide_cap(node);

  Matrix<double> result(n, dims);
  for (size_t node = 0; node < n; ++node) {
    // Using the angle in place of its tangent stays monotonic for caps larger than a hemisphere.
    const double sine = std::pow(angles[node] / std::hypot(1, angles[node]), power);
    const double length = std::sqrt(1 - sine * sine);
    for (size_t axis = 0; axis < dims; ++axis)
      result.row(node)[axis] = length * points.row(node)[axis];
    project_to_ball(result.row(node), dims);
  }
  return {std::move(result), std::move(forest.order)};
}

void extend_layout(const ShortestPathForest& forest, double scale, std::uint64_t seed,
                   Matrix<double>& points) {
  const size_t dims = points.cols();
  const Forest subtrees(forest.parents);
  std::vector<double> outward(dims);
  std::vector<double> step(dims);
  for (const Index parent : forest.order) {
    const double norm = l2_norm(points.row(parent), dims);
    for (size_t axis = 0; axis < dims; ++axis)
      outward[axis] = norm > 0 ? points.row(parent)[axis] / norm : static_cast<double>(axis == 0);
    const double max_angle = norm > 0 ? M_PI / 2 : M_PI;
    double cumulative_fraction = 0;
    for (const Index child : subtrees.children[parent]) {
      // The parent's own fraction keeps an only child off the line through its ancestors, which
      // the gradient could not leave.
      const double fraction = subtrees.sizes[child] / subtrees.sizes[parent];
      const double angle = dims == 2 ? (2 * cumulative_fraction + fraction - 1) * max_angle
                                     : std::min((1 - fraction) * max_angle, M_PI / 2);
      cumulative_fraction += fraction;
      rotate_direction(outward.data(), dims, angle, Random(seed, child), step.data());
      const double length = scale * (forest.depths[child] - forest.depths[parent]);
      // The lower limit separates the nodes of an edge of length 0.
      const double step_norm = std::tanh(std::clamp(length, 1e-6, kFloatSafeRadius) / 2);
      for (double& value : step) value *= step_norm;
      mobius_translate(1, {points.row(parent), dims}, {step.data(), dims}, points.row(child));
      project_to_ball(points.row(child), dims);
    }
  }
}

}  // namespace lowdim
