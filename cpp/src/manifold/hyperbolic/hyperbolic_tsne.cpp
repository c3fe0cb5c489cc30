#include "lowdim/hyperbolic_tsne.hpp"

#include "base/random.hpp"
#include "base/validation.hpp"
#include "manifold/common/optimizer.hpp"
#include "manifold/hyperbolic/hyperbolic_tsne_engine.hpp"
#include "manifold/hyperbolic/radius_scale.hpp"
#include "manifold/tsne/validation.hpp"

namespace lowdim {
namespace {

MetricInput validate_arguments(const Table& x, const HyperbolicTsneOptions& options,
                               ThreadPool& thread_pool) {
  require(options.n_components == 2 || options.n_components == 3, Parameter("n_components"),
          " must be 2 or 3, got ", options.n_components);
  require(options.gamma >= 0.01 && options.gamma <= 100, Parameter("gamma"),
          " must be from 0.01 to 100, got ", options.gamma);
  require(options.depth >= 0 && options.depth <= 1, Parameter("depth"),
          " must be from 0 to 1, got ", options.depth);
  require(options.depth == 0 || options.metric == Metric::poincare, Parameter("depth"),
          " must be 0 unless metric is poincare, got ", options.depth);
  if (options.radius_scale) require_positive("radius_scale", *options.radius_scale);
  require(options.method != TsneMethod::fft, Parameter("method"),
          " must be auto, exact or barnes_hut for a hyperbolic embedding, got fft");
  validate_shared_tsne_options(options.early_exaggeration, options.max_iter, options.angle);
  MetricInput input = validate_tsne_input(x, options.metric, {{options.perplexity}}, thread_pool);
  validate_tsne_init(options.init, input, options.n_components, thread_pool);
  return input;
}

/// Points with equal positions and neighbors have equal gradients, and would never separate.
Matrix<double> add_noise(const PoincarePoints& points, std::uint64_t seed) {
  // The factor `gap`, 1 - |x|², converts a hyperbolic length to a Euclidean one, and keeps the
  // points inside the ball.
  constexpr double kAmplitude = 1e-8;
  Matrix<double> result(points.size(), points.dims());
  for (size_t row = 0; row < points.size(); ++row) {
    Random random(seed, row);
    const PoincarePoint point = points[row];
    for (size_t axis = 0; axis < points.dims(); ++axis)
      result.row(row)[axis] = point.x[axis] + kAmplitude * point.gap * (random.uniform() - 0.5);
  }
  return result;
}

PoincarePoints make_initialization(const MetricInput& input, const WeightedGraph& affinities,
                                   const HyperbolicTsneOptions& options, ThreadPool& thread_pool) {
  if (const Points* given = std::get_if<Points>(&options.init))
    return {"init", add_noise({"init", *given, thread_pool}, options.seed).view(), thread_pool};
  Matrix<float> embedding =
      initialize_embedding(input, HostGraph(affinities),
                           resolve_tsne_init(std::get<TsneInit>(options.init), input,
                                             options.n_components, options.seed),
                           thread_pool);
  // In a large dataset, an outlier can be initialized 100 standard deviations from the origin.
  // Clamping keeps it inside the ball.
  for (size_t i = 0; i < embedding.size(); ++i)
    embedding[i] = std::clamp(embedding[i], -0.5F, 0.5F);
  return {"init", embedding.view(), thread_pool};
}

void validate_radius_scale(double radius_scale, const PoincarePoints& points) {
  const double max_scale = compute_max_radius_scale(points);
  require(radius_scale <= max_scale, Parameter("radius_scale"), " must be at most ",
          std::floor(100 * max_scale) / 100, " for these samples, got ", radius_scale,
          ": float64 cannot resolve points at a distance above ", kMaxResolvedRadius,
          " from the origin. Pass a smaller value, or ", Suggestion{"radius_scale", "auto"});
}

}  // namespace

HyperbolicTsneResult hyperbolic_tsne(const Table& x, const HyperbolicTsneOptions& options,
                                     const Context& context) {
  ThreadPool thread_pool(context, estimate_tsne_cost(x));
  const MetricInput input = validate_arguments(x, options, thread_pool);
  const AffinityOptions affinity_options{{options.perplexity}};
  // With a depth of 1 the radii are known, so that an invalid scale is rejected before the fit.
  if (options.radius_scale && options.depth == 1)
    validate_radius_scale(*options.radius_scale, *input.space()->poincare_points());
  HyperbolicTsneResult result;

  KnnGraph conditional_affinities =
      compute_conditional_affinities(input, affinity_options, thread_pool);
  result.spacings = std::move(conditional_affinities.spacings);
  const NeighborSubsample input_neighbors(conditional_affinities);
  WeightedGraph affinities =
      compute_joint_affinities(std::move(conditional_affinities), thread_pool);
  const PoincarePoints initialization =
      make_initialization(input, affinities, options, thread_pool);
  const auto engine = make_hyperbolic_tsne_engine(input, std::move(affinities), initialization,
                                                  options, thread_pool);
  result.n_iter = static_cast<std::int64_t>(
      optimize(*engine, {choose_iteration_count(options, input.size())}, thread_pool.progress()));

  // Optimizing at the scaled radii preserves far fewer neighbors than scaling the result does.
  const PoincarePoints embedding(
      "embedding", std::get<Matrix<double>>(engine->get_embedding()).view(), thread_pool);
  if (options.radius_scale) validate_radius_scale(*options.radius_scale, embedding);
  result.radius_scale = options.radius_scale
                            ? *options.radius_scale
                            : choose_radius_scale(embedding, input_neighbors, thread_pool);
  result.embedding = embedding.scale_radii(result.radius_scale);
  result.kl_divergence = engine->compute_loss();
  result.perplexity = clamp_perplexities(affinity_options, input.get_known_distance_count())[0];
  return result;
}

TsneObjective hyperbolic_tsne_objective(const Table& x, Points map,
                                        const HyperbolicTsneOptions& options,
                                        const Context& context) {
  ThreadPool thread_pool(context, estimate_tsne_cost(x));
  const MetricInput input = validate_arguments(x, options, thread_pool);
  validate_embedding("map", map, input.size(), options.n_components, thread_pool);
  const PoincarePoints embedding("map", map, thread_pool);
  WeightedGraph affinities = compute_joint_affinities(
      compute_conditional_affinities(input, {{options.perplexity}}, thread_pool), thread_pool);
  return evaluate_hyperbolic_tsne_objective(std::move(affinities), embedding, options, thread_pool);
}

}  // namespace lowdim
