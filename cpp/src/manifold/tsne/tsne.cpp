#include "lowdim/tsne.hpp"

#include "base/validation.hpp"
#include "manifold/common/optimizer.hpp"
#include "manifold/tsne/schedule.hpp"
#include "manifold/tsne/tsne_engine.hpp"
#include "manifold/tsne/validation.hpp"

namespace lowdim {
namespace {

AffinityOptions get_affinity_options(const TsneOptions& options) {
  return {options.perplexities.empty() ? std::vector{options.perplexity} : options.perplexities,
          options.affinities, options.neighbors, options.method == TsneMethod::exact,
          options.device};
}

MetricInput validate_arguments(const Table& x, const TsneOptions& options,
                               ThreadPool& thread_pool) {
  require(options.n_components >= 1 && options.n_components <= 3, Parameter("n_components"),
          " must be 1, 2 or 3, got ", options.n_components);
  require(options.n_components > 1 || options.device == Device::cpu, Parameter("n_components"),
          " must be 2 or 3 on the cuda device, got 1: pass ", Suggestion{"device", "cpu"});
  require_positive("learning_rate", options.learning_rate.value_or(1));
  require(options.n_iter_without_progress >= -1, Parameter("n_iter_without_progress"),
          " must be at least -1, got ", options.n_iter_without_progress);
  require(options.min_grad_norm >= 0, Parameter("min_grad_norm"), " must not be negative, got ",
          options.min_grad_norm);
  require(options.late_exaggeration >= 1 && options.late_exaggeration <= 1e6,
          Parameter("late_exaggeration"), " must be from 1 to 1e6, got ",
          options.late_exaggeration);
  require(options.dof >= 0.1 && options.dof <= 100, Parameter("dof"),
          " must be from 0.1 to 100, got ", options.dof);
  require_positive("callback_every", static_cast<double>(options.callback_every));
  validate_shared_tsne_options(options.early_exaggeration, options.max_iter, options.angle);
  MetricInput input =
      validate_tsne_input(x, options.metric, get_affinity_options(options), thread_pool);
  validate_tsne_init(options.init, input, options.n_components, thread_pool);
  return input;
}

Matrix<float> make_initialization(const MetricInput& input, const ResidentGraph& affinities,
                                  const TsneOptions& options, ThreadPool& thread_pool) {
  // Only `max_iter="auto"` may rescale a given initialization.
  if (const Points* given = std::get_if<Points>(&options.init))
    return options.max_iter ? copy_as_float32(*given)
                            : adapt_given_initialization(*given, affinities, thread_pool);
  return initialize_embedding(input, affinities,
                              resolve_tsne_init(std::get<TsneInit>(options.init), input,
                                                options.n_components, options.seed),
                              thread_pool);
}

StoppingCriteria make_stopping_criteria(const TsneSchedule& schedule, const TsneOptions& options,
                                        EngineWithLoss& engine) {
  const auto run_callback = [&](size_t completed_count) {
    const auto iteration = static_cast<std::int64_t>(completed_count);
    return options.callback && iteration % options.callback_every == 0 &&
           options.callback(iteration, engine.compute_loss(),
                            std::get<Matrix<float>>(engine.get_embedding()));
  };
  return {schedule.iteration_count(),
          schedule.exaggerated_count(),
          static_cast<size_t>(options.n_iter_without_progress),
          options.min_grad_norm,
          [&] { return engine.compute_loss(); },
          run_callback};
}

}  // namespace

TsneResult tsne(const Table& x, const TsneOptions& options, const Context& context) {
  ThreadPool thread_pool(context, estimate_tsne_cost(x));
  const MetricInput input = validate_arguments(x, options, thread_pool);
  const AffinityOptions affinity_options = get_affinity_options(options);
  const TsneSchedule schedule(options, input.size());
  TsneResult result;

  auto [affinities, spacings] = compute_affinities(input, affinity_options, thread_pool);
  result.spacings = std::move(spacings);
  const Matrix<float> initialization =
      make_initialization(input, *affinities, options, thread_pool);
  const auto engine = make_tsne_engine(*affinities, initialization.view(), options, thread_pool);
  result.n_iter = static_cast<std::int64_t>(optimize(
      *engine, make_stopping_criteria(schedule, options, *engine), thread_pool.progress()));

  result.embedding = std::get<Matrix<float>>(engine->get_embedding());
  result.kl_divergence = engine->compute_loss();
  result.perplexities = clamp_perplexities(affinity_options, input.get_known_distance_count());
  result.perplexity = result.perplexities[0];
  // The learning rate after the early exaggeration has ended.
  result.learning_rate = schedule.get_parameters(schedule.iteration_count()).learning_rate;
  return result;
}

TsneAffinities tsne_affinities(const Table& x, const TsneOptions& options, const Context& context) {
  ThreadPool thread_pool(context, estimate_tsne_cost(x));
  const MetricInput input = validate_arguments(x, options, thread_pool);
  const auto affinities =
      compute_affinities(input, get_affinity_options(options), thread_pool).graph;
  // The graph's weights sum to the sample count, and the joint affinities to 1.
  return to_adjacency_matrix(affinities->get_host_graph(), static_cast<float>(input.size()),
                             thread_pool);
}

TsneObjective tsne_objective(const Table& x, Points map, const TsneOptions& options,
                             const Context& context) {
  ThreadPool thread_pool(context, estimate_tsne_cost(x));
  const MetricInput input = validate_arguments(x, options, thread_pool);
  validate_embedding("map", map, input.size(), options.n_components, thread_pool);
  const auto affinities =
      compute_affinities(input, get_affinity_options(options), thread_pool).graph;
  return evaluate_tsne_objective(*affinities, map, options, thread_pool);
}

}  // namespace lowdim
