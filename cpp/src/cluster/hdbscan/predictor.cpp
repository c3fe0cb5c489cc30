#include "base/validation.hpp"
#include "cluster/hdbscan/cluster_selection.hpp"
#include "neighbors/exact/precomputed.hpp"
#include "neighbors/index/knn_searcher.hpp"

namespace lowdim {
namespace {

void check_model(const HdbscanModel& model) {
  const size_t n = model.labels.size();
  const size_t cluster_count = model.cluster_min_lambdas.size();
  require(model.min_samples >= 1, Parameter("min_samples"), " must be at least 1, got ",
          model.min_samples);
  require_positive("alpha", model.alpha);
  require(model.data.has_value() != (model.metric == Metric::precomputed), Parameter("data"),
          " must be set unless the metric is precomputed");
  require(model.core_distances.size() == n && model.probabilities.size() == n &&
              (!model.data || get_row_count(*model.data) == n),
          Parameter("labels"), ", probabilities, core_distances and data must have equal lengths");
  require(model.cluster_death_lambdas.size() == cluster_count, Parameter("cluster_death_lambdas"),
          " must have ", cluster_count, " values, got ", model.cluster_death_lambdas.size());
  for (const std::int64_t label : model.labels) {
    require(label >= -1 && label < static_cast<std::int64_t>(cluster_count), Parameter("labels"),
            " contains ", label, ", but there are ", cluster_count, " clusters");
  }
}

/// The training sample that a query attaches to, and the lambda of that edge.
std::pair<Index, double> find_attachment(const HdbscanModel& model, NeighborList neighbors) {
  if (neighbors.distances[0] == 0)
    return {neighbors.indices[0], std::numeric_limits<double>::infinity()};
  // The query counts toward its own `min_samples`.
  const size_t other_count = model.min_samples - 1;
  const double core_distance = other_count == 0 ? 0 : neighbors.distances[other_count - 1];
  Index nearest = neighbors.indices[0];
  double min_length = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < neighbors.count; ++i) {
    const double length = std::max({core_distance, model.core_distances[neighbors.indices[i]],
                                    neighbors.distances[i] / model.alpha});
    if (length >= min_length) continue;
    min_length = length;
    nearest = neighbors.indices[i];
  }
  return {nearest, 1 / min_length};
}

}  // namespace

struct HdbscanPredictor::State {
  HdbscanModel model;
  /// Null for precomputed distances.
  std::unique_ptr<MetricInput> input;
  std::unique_ptr<KnnSearcher> searcher;
};

HdbscanPredictor::HdbscanPredictor(HdbscanModel model, const Context& context) {
  check_model(model);
  const auto state = std::make_shared<State>();
  if (model.data) {
    ThreadPool thread_pool(context, estimate_pass_cost(*model.data));
    state->input = std::make_unique<MetricInput>(*model.data, model.metric, thread_pool);
    state->searcher = std::make_unique<KnnSearcher>(*state->input, SearchAlgorithm::automatic,
                                                    Duplicates::keep, thread_pool);
  }
  state->model = std::move(model);
  state_ = state;
}

HdbscanPrediction HdbscanPredictor::predict(const Table& queries, const Context& context) const {
  const HdbscanModel& model = state_->model;
  const size_t sample_count = model.labels.size();
  ThreadPool thread_pool(context, static_cast<double>(sample_count) * estimate_pass_cost(queries));
  const MetricInput input(queries, model.metric, thread_pool);
  HdbscanPrediction result{std::vector<std::int64_t>(input.size(), -1),
                           std::vector<double>(input.size())};
  const NeighborHandler label_query = [&](NeighborList neighbors, size_t) {
    // A row of sparse distances can be too short to have a core distance.
    if (neighbors.count == 0 || neighbors.count + 1 < static_cast<size_t>(model.min_samples))
      return;
    const auto [nearest, lambda] = find_attachment(model, neighbors);
    const std::int64_t label = model.labels[nearest];
    if (label < 0 || lambda == 0 || lambda < model.cluster_min_lambdas[label]) return;
    result.labels[neighbors.query] = label;
    result.probabilities[neighbors.query] =
        std::min(model.probabilities[nearest],
                 compute_probability(lambda, model.cluster_death_lambdas[label]));
  };
  const size_t k = std::min<size_t>(2 * model.min_samples, sample_count);
  if (state_->searcher) {
    state_->searcher->search(input, k, label_query, thread_pool);
    return result;
  }
  require(get_column_count(queries) == sample_count, Parameter("X"), " must have ", sample_count,
          " columns, one for each training sample, got ", get_column_count(queries));
  check_distance_values(input, thread_pool);
  const KnnResultHandler label_row = [&](KnnResult row, size_t worker) {
    label_query({row.query, row.count, row.indices, row.reduced_distances}, worker);
  };
  select_precomputed_neighbors(input, k, nullptr, label_row, thread_pool);
  return result;
}

}  // namespace lowdim
