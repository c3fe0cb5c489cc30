#include "manifold/hyperbolic/stress_trainer.hpp"

#include "linalg/product.hpp"
#include "matrix/rows.hpp"

namespace lowdim {
namespace {

constexpr size_t kBlockSize = 64;

/// Gradient descent with momentum on Σ w (d - t)², where t is the target of the distance d. Each
/// step is divided by a bound on the curvature of the terms that contain the node, as in stress
/// majorization.
class StressOptimizer {
 public:
  StressOptimizer(const StressTerms& terms, const StressParameters& parameters,
                  Matrix<double>& points)
      : terms_(terms),
        scale_(parameters.scale),
        preserves_order_(parameters.preserves_order),
        max_norm_(std::tanh(parameters.max_radius / 2)),
        dims_(points.cols()),
        points_(points),
        gaps_(points.rows()),
        velocities_(make_filled_matrix(points.rows(), dims_, 0.0)),
        pairs_(terms.size()),
        incoming_(terms.size()) {
    for (Index node = 0; node < terms.size(); ++node) {
      gaps_[node] = one_minus_squared_norm(points.row(node), dims_);
      pairs_[node].resize(terms[node].size());
      for (Index i = 0; i < terms[node].size(); ++i)
        incoming_[terms[node][i].node].emplace_back(node, i);
    }
  }

  /// Evaluates the node's terms, and returns their mean squared relative error.
  double evaluate_terms(size_t node) {
    double error_sum = 0;
    for (size_t i = 0; i < terms_[node].size(); ++i) {
      const StressTerm& term = terms_[node][i];
      const double u = 2 * squared_distance(points_.row(node), points_.row(term.node), dims_) /
                           (gaps_[node] * gaps_[term.node]) +
                       1e-30;
      const double sinh = std::sqrt(u * (u + 2));
      const double distance = std::log1p(u + sinh);
      const double target = scale_ * term.length;
      const double residual = distance - target;
      const double weight = (term.is_edge ? kEdgeWeight : 1) * get_weight(term);
      pairs_[node][i] = {distance, 1 / sinh, u / sinh, weight * residual, weight};
      error_sum += residual * residual * get_weight(term);
    }
    if (preserves_order_) add_order_penalties(terms_[node], pairs_[node]);
    return error_sum / static_cast<double>(terms_[node].size());
  }

  /// `gradient` is scratch space.
  void update_velocity(size_t node, double learning_rate, std::vector<double>& gradient) {
    const double* x = points_.row(node);
    gradient.assign(dims_, 0);
    double radial_sum = 0;
    double curvature = 0;
    // The unit vector away from y is 2 (x - y) / (gap(y) sinh d) + x tanh(d / 2).
    const auto add_pair = [&](Index other, const Pair& pair) {
      const double* y = points_.row(other);
      const double factor = 2 * pair.derivative * pair.inverse_sinh / gaps_[other];
      for (size_t axis = 0; axis < dims_; ++axis) gradient[axis] += factor * (x[axis] - y[axis]);
      radial_sum += pair.derivative * pair.half_tanh;
      // Across the geodesic, the curvature is the derivative times coth d.
      curvature += std::max(pair.curvature, pair.derivative * (pair.inverse_sinh + pair.half_tanh));
    };
    for (size_t i = 0; i < terms_[node].size(); ++i)
      add_pair(terms_[node][i].node, pairs_[node][i]);
    for (const auto& [other, i] : incoming_[node]) add_pair(other, pairs_[other][i]);
    double* velocity = velocities_.row(node);
    for (size_t axis = 0; axis < dims_; ++axis) {
      velocity[axis] = kMomentum * velocity[axis] -
                       learning_rate * (gradient[axis] + radial_sum * x[axis]) / curvature;
    }
  }

  /// `step` is scratch space.
  void apply_velocity(size_t node, std::vector<double>& step) {
    constexpr double kMaxStepLength = 1;
    double* x = points_.row(node);
    const double speed = l2_norm(velocities_.row(node), dims_);
    if (speed == 0) return;
    step.assign(dims_, 0);
    axpy(std::tanh(std::min(speed, kMaxStepLength) / 2) / speed, velocities_.row(node), dims_,
         step.data());
    mobius_translate(1, {x, dims_, gaps_[node]}, {step.data(), dims_}, x);
    const double factor = std::min(1.0, max_norm_ / l2_norm(x, dims_));
    for (size_t axis = 0; axis < dims_; ++axis) x[axis] *= factor;
    gaps_[node] = one_minus_squared_norm(x, dims_);
  }

 private:
  static constexpr double kMomentum = 0.9;
  static constexpr double kOrderWeight = 10;
  static constexpr double kOrderMargin = 1.1;
  /// A distance is at most the sum of those along a path, so longer paths stretch their edges.
  static constexpr double kEdgeWeight = 3;

  /// A term at the current positions.
  struct Pair {
    double distance;
    double inverse_sinh;
    double half_tanh;
    /// The derivative of half the loss with respect to `distance`, and a bound on the second one.
    double derivative;
    double curvature;
  };

  /// 1 / t² measures relative errors. The offset keeps it finite.
  double get_weight(const StressTerm& term) const {
    const double length = scale_ * term.length + 0.02;
    return 1 / (length * length);
  }

  /// Adds a squared hinge loss for each node that is not adjacent, and has a longer path than an
  /// adjacent node has, but is not farther by a margin.
  void add_order_penalties(const std::vector<StressTerm>& terms, std::vector<Pair>& pairs) const {
    for (size_t edge = 0; edge < terms.size(); ++edge) {
      if (!terms[edge].is_edge) continue;
      const double weight = kOrderWeight * get_weight(terms[edge]);
      for (size_t other = 0; other < terms.size(); ++other) {
        const double violation = kOrderMargin * pairs[edge].distance - pairs[other].distance;
        if (violation <= 0 || terms[other].is_edge ||
            terms[other].length <= kPathLengthTolerance * terms[edge].length)
          continue;
        pairs[edge].derivative += weight * violation * kOrderMargin;
        pairs[other].derivative -= weight * violation;
        pairs[edge].curvature += 2 * weight;
        pairs[other].curvature += 2 * weight;
      }
    }
  }

  const StressTerms& terms_;
  double scale_;
  bool preserves_order_;
  double max_norm_;
  size_t dims_;
  Matrix<double>& points_;
  std::vector<double> gaps_;
  /// In hyperbolic length.
  Matrix<double> velocities_;
  std::vector<std::vector<Pair>> pairs_;
  /// For each node, the owner and index of each other term that contains it.
  std::vector<std::vector<std::pair<Index, Index>>> incoming_;
};

}  // namespace

StressTerms select_stress_terms(const LinkLists& links, const ShortestPathForest& forest,
                                const std::vector<Index>& pivots, size_t neighbor_count,
                                ThreadPool& thread_pool) {
  const size_t n = links.size();
  PerWorker<ShortestPathSearch> searches(thread_pool, links);
  Matrix<double> pivot_lengths =
      make_filled_matrix(pivots.size(), n, ShortestPathSearch::kUnreached);
  thread_pool.parallel_for(pivots.size(), [&](size_t pivot, size_t worker) {
    searches[worker].run({pivots[pivot]}, [&](Index node) {
      pivot_lengths.row(pivot)[node] = searches[worker].get_length(node);
      return true;
    });
  });

  StressTerms terms(n);
  thread_pool.parallel_for_blocks(n, kBlockSize, [&](Range nodes, size_t worker) {
    ShortestPathSearch& search = searches[worker];
    for (auto node = static_cast<Index>(nodes.begin); node < nodes.end; ++node) {
      if (forest.parents[node] == n) continue;
      std::vector<StressTerm>& list = terms[node];
      const auto add_term = [&](Index other, double length) {
        const auto is_same = [other](const auto& entry) { return entry.node == other; };
        if (other != node && std::isfinite(length) &&
            std::none_of(list.begin(), list.end(), is_same))
          list.push_back(
              {other, std::any_of(links[node].begin(), links[node].end(), is_same), length});
      };
      // The ancestors 1, 2, 4, ... edges away, and the root.
      size_t hop_count = 1;
      for (Index other = forest.parents[node]; other < n;
           other = forest.parents[other], ++hop_count) {
        if ((hop_count & (hop_count - 1)) == 0 || forest.parents[other] == n)
          add_term(other, forest.depths[node] - forest.depths[other]);
      }
      size_t visited_count = 0;
      const auto visit = [&](Index other) {
        add_term(other, search.get_length(other));
        return visited_count++ < neighbor_count;
      };
      search.run({node}, visit, neighbor_count + 1);
      for (size_t pivot = 0; pivot < pivots.size(); ++pivot)
        add_term(pivots[pivot], pivot_lengths.row(pivot)[node]);
    }
  });
  return terms;
}

double minimize_stress(const StressTerms& terms, const StressParameters& parameters,
                       std::int64_t iteration_count, Matrix<double>& points,
                       ThreadPool& thread_pool) {
  const size_t n = terms.size();
  StressOptimizer optimizer(terms, parameters, points);
  PerWorker<std::vector<double>> scratch(thread_pool);
  thread_pool.progress().begin_stage("optimizing", iteration_count);
  double error_sum = 0;
  for (std::int64_t iteration = 0; iteration < iteration_count; ++iteration) {
    const double progress = static_cast<double>(iteration) / static_cast<double>(iteration_count);
    const double learning_rate = std::pow(0.3, progress);
    error_sum = thread_pool.parallel_sum(n, kBlockSize, [&](Range nodes, size_t) {
      double sum = 0;
      for (size_t node = nodes.begin; node < nodes.end; ++node)
        sum += terms[node].empty() ? 0 : optimizer.evaluate_terms(node);
      return sum;
    });
    thread_pool.parallel_for_blocks(n, kBlockSize, [&](Range nodes, size_t worker) {
      for (size_t node = nodes.begin; node < nodes.end; ++node) {
        if (!terms[node].empty()) optimizer.update_velocity(node, learning_rate, scratch[worker]);
      }
    });
    thread_pool.parallel_for_blocks(n, 8 * kBlockSize, [&](Range nodes, size_t worker) {
      for (size_t node = nodes.begin; node < nodes.end; ++node)
        optimizer.apply_velocity(node, scratch[worker]);
    });
    thread_pool.progress().add_units(1);
  }
  return error_sum / static_cast<double>(n);
}

}  // namespace lowdim
