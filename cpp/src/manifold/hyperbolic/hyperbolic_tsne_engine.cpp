#include "manifold/hyperbolic/hyperbolic_tsne_engine.hpp"

#include "manifold/hyperbolic/poincare_forces.hpp"
#include "manifold/tsne/affinities.hpp"

namespace lowdim {
namespace {

/// Returns the Barnes-Hut angle, or 0 for the exact sum.
double choose_angle(const HyperbolicTsneOptions& options, size_t count) {
  const size_t max_exact_count = options.n_components == 2 ? 800 : 2000;
  const bool exact = options.method == TsneMethod::exact ||
                     (options.method == TsneMethod::automatic && count <= max_exact_count);
  return exact ? 0 : options.angle;
}

/// Z is computed as a sum minus the n self-interactions, which limits it to this resolution.
double clamp_normalizer(double z, size_t count) {
  return std::max(z, 1e-7 * static_cast<double>(count));
}

/// t-SNE in the Poincaré ball, on the CPU.
class HyperbolicTsneEngine final : public EngineWithLoss {
 public:
  /// `initialization` and the results have one row for each input sample. If `input` is not null,
  /// its radii are the target radii. `negligible_fraction` is as in Euclidean t-SNE.
  HyperbolicTsneEngine(WeightedGraph affinities, double negligible_fraction,
                       const PoincarePoints& initialization, const PoincarePoints* input,
                       const HyperbolicTsneOptions& options, ThreadPool& thread_pool);

  std::optional<double> run_iteration(size_t iteration) override;
  double compute_loss() override;
  Values get_embedding() const override { return optimizer_.to_input_order(affinities_.order); }
  Matrix<float> compute_gradient();

 private:
  /// Computes the optimizer's gradient terms, and calls `callback(points)` as each window is
  /// complete.
  template <class Callback>
  void compute_gradient_terms(double exaggeration, double gamma, const Callback& callback);
  void pack_positions(Range points);

  ThreadPool& thread_pool_;
  const HyperbolicTsneOptions& options_;
  double angle_;
  double max_radius_;
  WeightedGraph affinities_;
  SlicedEllGraph edges_;
  std::unique_ptr<PoincareRepulsion> repulsion_;

  PoincareOptimizer optimizer_;
  SoaMatrix attraction_sums_;
  SoaMatrix repulsion_sums_;
  /// The embedding that the force kernels read, and the one that they will read in the next
  /// iteration.
  PackedPoincareEmbedding packed_;
  PackedPoincareEmbedding next_packed_;
};

HyperbolicTsneEngine::HyperbolicTsneEngine(WeightedGraph affinities, double negligible_fraction,
                                           const PoincarePoints& initialization,
                                           const PoincarePoints* input,
                                           const HyperbolicTsneOptions& options,
                                           ThreadPool& thread_pool)
    : thread_pool_(thread_pool),
      options_(options),
      angle_(choose_angle(options, initialization.size())),
      max_radius_(kFloatSafeRadius),
      affinities_(std::move(affinities)),
      edges_(affinities_,
             choose_min_weight(HostGraph(affinities_), negligible_fraction, thread_pool),
             thread_pool),
      repulsion_(make_poincare_repulsion(initialization.size(), initialization.dims(), angle_)),
      optimizer_(initialization, affinities_.order),
      attraction_sums_(initialization.size(), initialization.dims() + kAttractionSumCount),
      repulsion_sums_(initialization.size(), initialization.dims() + 1),
      packed_(initialization.size(), initialization.dims()),
      next_packed_(initialization.size(), initialization.dims()) {
  for (size_t point = 0; input != nullptr && point < initialization.size(); ++point) {
    optimizer_.target_radii[point] = (*input)[affinities_.order[point]].radius();
    max_radius_ = std::max(max_radius_, optimizer_.target_radii[point]);
  }
  pack_positions({0, initialization.size()});
  std::swap(packed_, next_packed_);
}

void HyperbolicTsneEngine::pack_positions(Range points) {
  for (size_t point = points.begin; point < points.end; ++point) {
    float* record = next_packed_.records.row(point);
    record[PackedPoincareEmbedding::kWeightOffset] = 1 / static_cast<float>(optimizer_.gaps[point]);
    for (size_t axis = 0; axis < optimizer_.dims(); ++axis) {
      const double value = optimizer_.positions.row(axis)[point];
      record[axis] = static_cast<float>(value);
      record[PackedPoincareEmbedding::kRemainderOffset + axis] =
          static_cast<float>(value - record[axis]);
    }
  }
}

template <class Callback>
void HyperbolicTsneEngine::compute_gradient_terms(double exaggeration, double gamma,
                                                  const Callback& callback) {
  const size_t n = affinities_.size();
  const size_t dims = optimizer_.dims();
  const double attraction_factor = exaggeration / edges_.mean_degree;
  const double repulsion_factor =
      static_cast<double>(n) /
      clamp_normalizer(repulsion_->evaluate(packed_, gamma, repulsion_sums_, thread_pool_), n);
  thread_pool_.parallel_for_blocks(n, kSortWindowSize, [&](Range points, size_t) {
    compute_poincare_attraction(edges_, points.begin / kSortWindowSize, packed_, gamma,
                                attraction_sums_);
    for (size_t plane = 0; plane <= dims; ++plane) {
      double* out = optimizer_.gradient_terms.row(plane);
      for (size_t i = points.begin; i < points.end; ++i)
        out[i] = attraction_factor * attraction_sums_.axis(plane)[i] -
                 repulsion_factor * repulsion_sums_.axis(plane)[i];
    }
    for (size_t i = points.begin; i < points.end; ++i) {
      const double tangential_sum = attraction_sums_.axis(dims + kAttractionTangentialCurvature)[i];
      optimizer_.gradient_terms.row(dims + PoincareOptimizer::kTangentialPreconditioner)[i] =
          attraction_factor * tangential_sum;
      optimizer_.gradient_terms.row(dims + PoincareOptimizer::kRadialPreconditioner)[i] =
          attraction_factor / gamma * attraction_sums_.axis(dims + kAttractionRadialCurvature)[i];
      // The radial sum is the tangential sum with each term multiplied by 2 a(x) |x - y|².
      optimizer_.gradient_terms.row(dims + PoincareOptimizer::kSquaredNeighborDistance)[i] =
          attraction_sums_.axis(dims + kAttractionRadial)[i] * optimizer_.gaps[i] /
          (2 * tangential_sum + 1e-100);
    }
    callback(points);
  });
}

/// Points near the boundary cannot pass each other, so the target radii start at a fifth of their
/// final values and grow, while the kernel scale decreases to `gamma`.
std::optional<double> HyperbolicTsneEngine::run_iteration(size_t iteration) {
  const double progress = static_cast<double>(iteration + 1) /
                          static_cast<double>(choose_iteration_count(options_, affinities_.size()));
  // Interpolates geometrically from `first` to `last`, between the fractions `from` and `to` of
  // the run.
  const auto interpolate = [progress](double first, double last, double from, double to) {
    const double t = std::clamp((progress - from) / (to - from), 0.0, 1.0);
    return std::pow(first, 1 - t) * std::pow(last, t);
  };
  const bool preserves_radii = options_.depth > 0;
  const double initial_gamma = std::max(options_.gamma, preserves_radii ? 3.0 : 1.0);
  const double gamma = interpolate(initial_gamma, options_.gamma, 0.3, 0.9);
  const double exaggeration = interpolate(options_.early_exaggeration, 1, 0.2, 0.5);
  const double learning_rate = interpolate(0.7, 0.07, 0.8, 1);
  const double max_step_length = preserves_radii ? 0.15 : 0.3;
  const double radius_scale = std::min(1.0, 0.2 + progress);
  constexpr double kMomentum = 0.8;
  const PoincareStepParameters step_parameters{learning_rate, kMomentum,      max_step_length,
                                               max_radius_,   options_.depth, radius_scale};
  compute_gradient_terms(exaggeration, gamma, [&](Range points) {
    apply_poincare_step(optimizer_, points, step_parameters);
    pack_positions(points);
  });
  std::swap(packed_, next_packed_);
  return std::nullopt;
}

double HyperbolicTsneEngine::compute_loss() {
  const size_t n = affinities_.size();
  const double z = make_poincare_repulsion(n, optimizer_.dims(), angle_ / 2)
                       ->evaluate(packed_, options_.gamma, repulsion_sums_, thread_pool_);
  const double edge_sum = thread_pool_.parallel_sum(n, kSortWindowSize, [&](Range points, size_t) {
    return compute_poincare_edge_divergence(affinities_, points, packed_, options_.gamma);
  });
  return compute_divergence_from_sums(edge_sum, clamp_normalizer(z, n), n);
}

Matrix<float> HyperbolicTsneEngine::compute_gradient() {
  const size_t dims = optimizer_.dims();
  Matrix<float> result(affinities_.size(), dims);
  const double gradient_scale = 4 / options_.gamma / static_cast<double>(result.rows());
  compute_gradient_terms(1, options_.gamma, [&](Range points) {
    for (size_t i = points.begin; i < points.end; ++i) {
      const double radial_term =
          optimizer_.gradient_terms.row(dims + PoincareOptimizer::kRadialTerm)[i];
      for (size_t axis = 0; axis < dims; ++axis) {
        result.row(affinities_.order[i])[axis] =
            static_cast<float>(gradient_scale * (2 * optimizer_.gradient_terms.row(axis)[i] +
                                                 radial_term * optimizer_.positions.row(axis)[i]));
      }
    }
  });
  return result;
}

}  // namespace

size_t choose_iteration_count(const HyperbolicTsneOptions& options, size_t sample_count) {
  const double factor = std::clamp(1000 / static_cast<double>(sample_count), 1.0, 3.0);
  return options.max_iter.value_or(std::lround((options.depth > 0 ? 200 : 300) * factor));
}

std::unique_ptr<EngineWithLoss> make_hyperbolic_tsne_engine(const MetricInput& input,
                                                            WeightedGraph affinities,
                                                            const PoincarePoints& initialization,
                                                            const HyperbolicTsneOptions& options,
                                                            ThreadPool& thread_pool) {
  return std::make_unique<HyperbolicTsneEngine>(
      std::move(affinities), kNegligibleWeightFraction, initialization,
      options.depth > 0 ? input.space()->poincare_points() : nullptr, options, thread_pool);
}

TsneObjective evaluate_hyperbolic_tsne_objective(WeightedGraph affinities,
                                                 const PoincarePoints& embedding,
                                                 const HyperbolicTsneOptions& options,
                                                 ThreadPool& thread_pool) {
  HyperbolicTsneEngine engine(std::move(affinities), 0, embedding, nullptr, options, thread_pool);
  return {engine.compute_loss(), engine.compute_gradient()};
}

}  // namespace lowdim
