#include "manifold/transform/out_of_sample.hpp"

#include <array>

#include "manifold/tsne/affinities.hpp"

namespace lowdim {
namespace {

template <class Position>
Position scale_to_norm(Position position, size_t dims, double target_norm) {
  const double current_norm = l2_norm(position.data(), dims);
  if (current_norm == 0) return {target_norm};
  for (size_t axis = 0; axis < dims; ++axis)
    position[axis] = position[axis] / current_norm * target_norm;
  return position;
}

/// The neighbors of one new point, in an embedding of at most `kMaxDims` dimensions.
template <size_t kMaxDims>
class ReferenceNeighbors {
 public:
  /// The coordinates beyond the embedding's dimension are 0.
  using Position = std::array<double, kMaxDims>;

  ReferenceNeighbors(const FittedMap& reference, NeighborList neighbors, double radius)
      : reference_(reference),
        dims_(reference.embedding.cols()),
        count_(neighbors.count),
        target_radius_(radius) {
    constexpr double kPerplexity = 5;
    calibrate_perplexity(neighbors.distances, count_,
                         std::clamp(static_cast<double>(count_) / 3, 1.0, kPerplexity),
                         affinities_);
    for (size_t j = 0; j < count_; ++j) {
      scale_row(reference.embedding, neighbors.indices[j], 1, positions_[j].data());
      weights_[j] = compute_weight(positions_[j]);
    }
  }

  /// The neighbor position with the lowest loss.
  Position choose_initial_position() const {
    Position best{};
    double min_loss = std::numeric_limits<double>::infinity();
    for (size_t j = 0; j < count_; ++j) {
      const Position position = constrain_radius(positions_[j]);
      const double weight = compute_weight(position);
      double loss = 0;
      // The terms are positive, and the first are the largest.
      for (size_t other = 0; other < count_ && loss < min_loss; ++other)
        loss += affinities_[other] *
                std::log(1 + measure_pair(position, weight, other).scaled_squared_distance);
      if (loss < min_loss) best = position;
      min_loss = std::min(min_loss, loss);
    }
    return best;
  }

  /// One majorize-minimize step: the minimum of a quadratic upper bound that is tangent to the loss
  /// at `position`.
  Position minimize_upper_bound(const Position& position) const {
    const double weight = compute_weight(position);
    double coefficients[kSpacingNeighbors];
    double total = 0;
    for (size_t j = 0; j < count_; ++j) {
      const Pair pair = measure_pair(position, weight, j);
      total += coefficients[j] = affinities_[j] * pair.distance_over_sinh * weights_[j] /
                                 (1 + pair.scaled_squared_distance);
    }
    Position mean{};
    for (size_t j = 0; j < count_; ++j) {
      for (size_t axis = 0; axis < get_loop_dims(); ++axis)
        mean[axis] += coefficients[j] / total * positions_[j][axis];
    }
    if (!reference_.hyperbolic) return mean;
    // Along the mean c, (|y - c|² + S) / (1 - |y|²) is minimal at a root of a quadratic in |y|.
    double variance = 0;
    for (size_t j = 0; j < count_; ++j)
      variance +=
          coefficients[j] / total * squared_distance(positions_[j].data(), mean.data(), dims_);
    const double c = l2_norm(mean.data(), dims_);
    const double root = std::sqrt(((1 - c) * (1 - c) + variance) * ((1 + c) * (1 + c) + variance));
    return constrain_radius(scale_to_norm(mean, dims_, 2 * c / (1 + c * c + variance + root)));
  }

 private:
  struct Pair {
    /// d² / width².
    double scaled_squared_distance;
    /// d / sinh d in the ball.
    double distance_over_sinh;
  };

  /// A small constant lets the compiler unroll a loop over the axes.
  size_t get_loop_dims() const { return kMaxDims <= 3 ? kMaxDims : dims_; }

  double compute_weight(const Position& position) const {
    return reference_.hyperbolic ? 1 / one_minus_squared_norm(position.data(), dims_) : 1;
  }

  Pair measure_pair(const Position& position, double weight, size_t j) const {
    double reduced = 0;
    for (size_t axis = 0; axis < get_loop_dims(); ++axis)
      reduced += (position[axis] - positions_[j][axis]) * (position[axis] - positions_[j][axis]);
    reduced *= weight * weights_[j];
    if (!reference_.hyperbolic || reduced == 0)
      return {reduced / (reference_.width * reference_.width), 1};
    const double d = to_poincare_distance(reduced);
    return {d * d / (reference_.width * reference_.width),
            d / (2 * std::sqrt(reduced * (1 + reduced)))};
  }

  Position constrain_radius(Position position) const {
    if (!reference_.hyperbolic) return position;
    project_to_ball(position.data(), dims_);
    if (reference_.depth == 0) return position;
    const double unconstrained_radius = PoincarePoint(position.data(), dims_).radius();
    position =
        scale_to_norm(position, dims_,
                      std::tanh((unconstrained_radius +
                                 reference_.depth * (target_radius_ - unconstrained_radius)) /
                                2));
    project_to_ball(position.data(), dims_);
    return position;
  }

  const FittedMap& reference_;
  size_t dims_;
  size_t count_;
  double target_radius_;
  float affinities_[round_up(kSpacingNeighbors, kMaxLanes)];
  Position positions_[kSpacingNeighbors] = {};
  double weights_[kSpacingNeighbors];
};

template <size_t kMaxDims>
void minimize_loss(const ReferenceNeighbors<kMaxDims>& neighbors, size_t dims, double* out) {
  constexpr int kIterationCount = 12;
  auto position = neighbors.choose_initial_position();
  for (int iteration = 0; iteration < kIterationCount; ++iteration)
    position = neighbors.minimize_upper_bound(position);
  std::copy_n(position.data(), dims, out);
}

}  // namespace

void optimize_new_point(const FittedMap& reference, NeighborList neighbors, double radius,
                        double* out) {
  const size_t dims = reference.embedding.cols();
  if (dims <= 3)
    return minimize_loss(ReferenceNeighbors<3>(reference, neighbors, radius), dims, out);
  minimize_loss(ReferenceNeighbors<kMaxEmbeddingDims>(reference, neighbors, radius), dims, out);
}

}  // namespace lowdim
