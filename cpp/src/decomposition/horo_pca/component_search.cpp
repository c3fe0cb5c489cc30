#include "decomposition/horo_pca/component_search.hpp"

#include <numeric>

#include "base/random.hpp"
#include "decomposition/horo_pca/horospheres.hpp"
#include "linalg/gram_schmidt.hpp"
#include "linalg/product.hpp"

namespace lowdim {
namespace {

/// A shuffled subsample of the centered points, so that any contiguous range is a random minibatch.
struct Subsample {
  Subsample(const PoincarePoints& x, PoincarePoint mean, std::uint64_t seed)
      : count(std::min<size_t>(x.size(), 16384)),
        batch_size(std::min<size_t>(count, 128)),
        hyperboloid(count, x.dims()) {
    std::vector<Index> rows = make_index_range(x.size());
    Random random(seed, ~std::uint64_t{0});
    std::vector<double> centered(x.dims());
    for (size_t i = 0; i < count; ++i) {
      std::swap(rows[i], rows[i + random.bits() % (rows.size() - i)]);
      hyperboloid.set(i, mobius_translate(-1, mean, x[rows[i]], centered.data()));
    }
  }

  size_t count;
  size_t batch_size;
  HyperboloidPoints hyperboloid;
};

/// One restart of stochastic gradient ascent with momentum on the Stiefel manifold.
class StiefelOptimizer {
 public:
  /// Good components point along the data's branches, so each is initialized toward a random
  /// sample.
  StiefelOptimizer(const Subsample& subsample, size_t components, Random random)
      : subsample_(&subsample),
        random_(random),
        components_(components, subsample.hyperboloid.axes.rows() - 1),
        gradient_(components, components_.cols()),
        velocity_(components_.size()) {
    const Matrix<double>& axes = subsample.hyperboloid.axes;
    for (size_t a = 0; a < components; ++a) {
      const size_t column = random_.bits() % subsample.count;
      for (size_t axis = 0; axis < components_.cols(); ++axis)
        components_.row(a)[axis] =
            axes.row(axis + 1)[column] / axes[column] + 0.01 * random_.normal();
    }
    orthonormalize_components();
  }

  /// Takes one step on a random minibatch, pairing each sample with a few random others. The
  /// gradient is normalized, because a sample near a component makes its norm very large.
  void take_step(double learning_rate, ProjectionWorkspace& workspace) {
    const size_t batch_size = subsample_->batch_size;
    offsets_.resize(4);
    for (size_t& offset : offsets_) offset = 1 + random_.bits() % (batch_size - 1);
    evaluate_batch(random_.bits() % (subsample_->count - batch_size + 1), workspace);
    project_gradient_to_tangent();
    const double norm = l2_norm(gradient_.data(), gradient_.size());
    for (size_t index = 0; index < velocity_.size() && norm > 0; ++index)
      velocity_[index] = 0.7 * velocity_[index] + 0.3 * gradient_[index] / norm;
    axpy(learning_rate, velocity_.data(), velocity_.size(), components_.data());
    orthonormalize_components();
  }

  /// Sets the score from about `pair_count` pairs, which are the same for every restart.
  void evaluate_objective(size_t pair_count, ProjectionWorkspace& workspace) {
    const size_t batch_size = subsample_->batch_size;
    const size_t batch_count = ceil_div(subsample_->count, batch_size);
    offsets_.resize(std::min(batch_size - 1, ceil_div(pair_count, subsample_->count)));
    std::iota(offsets_.begin(), offsets_.end(), 1);
    score_ = 0;
    for (size_t i = 0; i < batch_count; ++i)
      score_ += evaluate_batch(
          i * (subsample_->count - batch_size) / std::max<size_t>(batch_count - 1, 1), workspace);
  }

  double score() const { return score_; }
  Matrix<double> take_components() { return std::move(components_); }

 private:
  void orthonormalize_components() {
    for (size_t row = 0; row < components_.rows(); ++row)
      orthonormalize_row(components_.data(), components_.cols(), 0, row);
  }

  double evaluate_batch(size_t first, ProjectionWorkspace& workspace) {
    const Range rows{first, first + subsample_->batch_size};
    project_horospherical(subsample_->hyperboloid, rows, components_.view(), workspace);
    return compute_objective_gradient(subsample_->hyperboloid, rows, offsets_, workspace,
                                      gradient_);
  }

  /// Projects the gradient G onto the tangent space at Q, by subtracting sym(G Qᵀ) Q.
  void project_gradient_to_tangent() {
    const size_t k = components_.rows();
    const size_t dims = components_.cols();
    products_.resize(k * k);
    for (size_t index = 0; index < k * k; ++index)
      products_[index] = dot(gradient_.row(index / k), components_.row(index % k), dims);
    for (size_t a = 0; a < k; ++a) {
      for (size_t b = 0; b < k; ++b) {
        axpy(-(products_[a * k + b] + products_[b * k + a]) / 2, components_.row(b), dims,
             gradient_.row(a));
      }
    }
  }

  const Subsample* subsample_;
  Random random_;
  Matrix<double> components_;
  Matrix<double> gradient_;
  std::vector<double> velocity_;
  double score_ = 0;
  std::vector<size_t> offsets_;
  std::vector<double> products_;
};

}  // namespace

/// Successive halving, because there are many local maxima and few good ones: many restarts run a
/// few iterations, and in each later round the best quarter run twice as many at half the learning
/// rate.
Matrix<double> search_components(const PoincarePoints& x, PoincarePoint mean,
                                 const HoroPcaOptions& options, ThreadPool& thread_pool) {
  constexpr size_t kRounds = 3;
  constexpr size_t kIterationsPerTask = 20;
  const auto k = static_cast<size_t>(options.n_components);
  const Subsample subsample(x, mean, options.seed);
  std::vector<StiefelOptimizer> optimizers;
  optimizers.reserve(options.n_init);
  for (std::int64_t restart = 0; restart < options.n_init; ++restart)
    optimizers.emplace_back(subsample, k, Random(options.seed, restart));
  PerWorker<ProjectionWorkspace> workspace(thread_pool, subsample.batch_size, k);

  thread_pool.progress().begin_stage("components", kRounds);
  for (size_t round = 0; round < kRounds; ++round, thread_pool.progress().add_units(1)) {
    const auto count_iterations_before = [&](size_t end) {
      return options.max_iter * ((1 << end) - 1) / ((1 << kRounds) - 1);
    };
    const size_t iteration_count =
        count_iterations_before(round + 1) - count_iterations_before(round);
    const double learning_rate = std::pow(0.5, round) * 0.07 / static_cast<double>(iteration_count);
    for (size_t completed = 0; completed < iteration_count; completed += kIterationsPerTask) {
      thread_pool.parallel_for(optimizers.size(), [&](size_t restart, size_t worker) {
        for (size_t iteration = completed;
             iteration < std::min(iteration_count, completed + kIterationsPerTask); ++iteration)
          optimizers[restart].take_step(
              learning_rate * static_cast<double>(iteration_count - iteration), workspace[worker]);
      });
    }
    thread_pool.parallel_for(optimizers.size(), [&](size_t restart, size_t worker) {
      optimizers[restart].evaluate_objective(size_t{8192} << 2 * round, workspace[worker]);
    });
    std::sort(
        optimizers.begin(), optimizers.end(),
        [](const StiefelOptimizer& a, const StiefelOptimizer& b) { return a.score() > b.score(); });
    for (const size_t keep_count = ceil_div(optimizers.size(), 4); optimizers.size() > keep_count;)
      optimizers.pop_back();
  }
  return optimizers[0].take_components();
}

}  // namespace lowdim
