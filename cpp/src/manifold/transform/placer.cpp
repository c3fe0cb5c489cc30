#include "lowdim/placer.hpp"

#include <array>
#include <limits>
#include <numeric>

#include "base/random.hpp"
#include "base/validation.hpp"
#include "manifold/transform/out_of_sample.hpp"
#include "neighbors/index/build_knn_graph.hpp"
#include "neighbors/index/training_index.hpp"

namespace lowdim {

namespace {

void validate_embedding(const FittedMap& reference, ThreadPool& thread_pool) {
  validate_and_get_max_abs("embedding", reference.embedding, thread_pool);
  if (reference.hyperbolic) PoincarePoints("embedding", reference.embedding, thread_pool);
  require(reference.embedding.cols() <= kMaxEmbeddingDims, Parameter("embedding"),
          " must have at most ", kMaxEmbeddingDims, " columns");
  require_positive("width", reference.width);
}

/// `embedding` is that of `reference`, with its `radius_scale` applied.
void embed_sample(const FittedMap& reference, Points embedding, NeighborList neighbors,
                  double radius, double* out) {
  if (neighbors.distances[0] == 0) return scale_row(embedding, neighbors.indices[0], 1, out);
  optimize_new_point(reference, neighbors, radius, out);
  scale_radius(out, embedding.cols(), reference.radius_scale);
}

}  // namespace

struct Placer::State {
  State(FittedMap fitted, ThreadPool& thread_pool)
      : reference(std::move(fitted)), embedding(reference.embedding) {
    const size_t n = reference.embedding.rows();
    validate_embedding(reference, thread_pool);
    require(reference.depth == 0 || (reference.depth > 0 && reference.depth <= 1 &&
                                     reference.hyperbolic && reference.metric == Metric::poincare),
            Parameter("depth"),
            " must be from 0 to 1, and 0 unless both the data and the embedding are hyperbolic");
    require_positive("radius_scale", reference.radius_scale);
    if (reference.radius_scale != 1) {
      require(reference.hyperbolic, Parameter("radius_scale"),
              " must be 1 unless the embedding is hyperbolic");
      unscaled_embedding = PoincarePoints("embedding", reference.embedding, thread_pool)
                               .scale_radii(1 / reference.radius_scale);
      reference.embedding = unscaled_embedding.view();
    }
    const bool needs_spacings = reference.spacings.means.empty() && reference.rows.has_value() &&
                                reference.metric != Metric::precomputed && n > 1;
    if (needs_spacings) {
      reference.spacings = {std::vector<double>(n),
                            static_cast<std::int64_t>(std::min(n - 1, kSpacingNeighbors))};
    }
    require(
        reference.spacings.means.size() == n && reference.spacings.n_neighbors > 0 &&
            static_cast<size_t>(reference.spacings.n_neighbors) <= std::min(n, kSpacingNeighbors),
        Parameter("spacings"), " must be those of the embedding's fit");
    if (reference.metric == Metric::precomputed) return;
    const Table table = reference.rows.value_or(Points());
    require(get_row_count(table) == n, Parameter("rows"),
            " must have as many samples as the embedding");
    if (reference.approximate) precision = get_precision(get_values(table));
    auto& index = reference.index.state;
    require(!index || reference.approximate, Parameter("index"),
            " requires approximate to be true");
    if (!index) {
      index = std::make_shared<const TrainingIndex::State>(
          std::make_shared<const MetricInput>(table, reference.metric, thread_pool, "X", precision),
          reference.approximate ? choose_graph_search(table, reference.spacings.n_neighbors)
                                : SearchAlgorithm::automatic,
          thread_pool);
    }
    require(index->input->size() == n && index->input->metric() == reference.metric,
            Parameter("index"), " must be that of the embedding's fit");
    searcher = &index->searcher;
    if (needs_spacings) {
      measure_spacings(*searcher, thread_pool);
    } else {
      measure_duplicate_spacings(*searcher, thread_pool);
    }
  }

  void measure_spacings(const KnnSearcher& index, ThreadPool& thread_pool) {
    const NeighborHandler handle_neighbors = [&](NeighborList neighbors, size_t) {
      reference.spacings.means[neighbors.query] = compute_spacing(neighbors);
    };
    index.search_self(reference.spacings.n_neighbors, handle_neighbors, thread_pool);
  }

  /// A saved model's spacings may include distances to a sample's duplicates, and so be 0.
  void measure_duplicate_spacings(const KnnSearcher& index, ThreadPool& thread_pool) {
    const DuplicateGroups& duplicates = index.groups();
    std::vector<Index> groups;
    for (Index group = 0; group < duplicates.size(); ++group) {
      if (duplicates.members[group].size() > 1) groups.push_back(group);
    }
    if (groups.empty()) return;
    const NeighborHandler handle_neighbors = [&](NeighborList neighbors, size_t) {
      reference.spacings.means[duplicates.first_rows[groups[neighbors.query]]] =
          compute_spacing(neighbors);
    };
    index.search_subset(groups, reference.spacings.n_neighbors, handle_neighbors, thread_pool);
  }

  /// Calls `callback(queries, neighbors)` for each sample of `x`, where `queries` is the validated
  /// `x` and `neighbors` holds the sample's nearest neighbors in the training data.
  template <class Callback>
  void for_each_sample(const Table& x, const Context& context, const Callback& callback) const {
    const size_t n = reference.embedding.rows();
    const auto k = static_cast<size_t>(reference.spacings.n_neighbors);
    ThreadPool thread_pool(context,
                           static_cast<double>(get_row_count(x)) * (1e5 + static_cast<double>(n)));
    const MetricInput queries(x, reference.metric, thread_pool, "X", precision);
    const NeighborHandler handle_neighbors = [&](NeighborList neighbors, size_t) {
      callback(queries, neighbors);
    };
    if (searcher != nullptr) return searcher->search(queries, k, handle_neighbors, thread_pool);
    search_precomputed(queries, n, k, handle_neighbors, thread_pool);
  }

  double compute_novelty(NeighborList neighbors) const {
    const double distance_sum =
        std::accumulate(neighbors.distances, neighbors.distances + neighbors.count, 0.0);
    double expected_sum = 0;
    for (size_t i = 0; i < neighbors.count; ++i)
      expected_sum += reference.spacings.means[neighbors.indices[i]];
    // If all training samples are equal, both sums are 0 for another duplicate.
    return distance_sum == expected_sum ? 1 : distance_sum / expected_sum;
  }

  /// Lists the members of each group of duplicates, which the search returns as one neighbor.
  void store_neighbors(NeighborList neighbors, Neighbors& result) const {
    const size_t k = result.indices.cols();
    std::int64_t* indices = result.indices.row(neighbors.query);
    double* distances = result.distances.row(neighbors.query);
    size_t count = 0;
    for (size_t i = 0; i < neighbors.count; ++i) {
      Span<const Index> members{neighbors.indices + i, neighbors.indices + i + 1};
      if (searcher != nullptr && searcher->groups().has_duplicates()) {
        const DuplicateGroups& groups = searcher->groups();
        members = groups.members[groups.group_indices[neighbors.indices[i]]];
      }
      for (size_t member = 0; member < members.size() && count < k; ++member, ++count) {
        indices[count] = members[member];
        distances[count] = neighbors.distances[i];
      }
    }
    std::fill(indices + count, indices + k, -1);
    std::fill(distances + count, distances + k, std::numeric_limits<double>::infinity());
  }

  Placement place(const Table& x, bool keeps_neighbors, const Context& context) const {
    const size_t query_count = get_row_count(x);
    Placement result{Matrix<double>(query_count, reference.embedding.cols()),
                     std::vector<double>(query_count)};
    if (keeps_neighbors) {
      const auto k = static_cast<size_t>(reference.spacings.n_neighbors);
      result.neighbors = {Matrix<double>(query_count, k), Matrix<std::int64_t>(query_count, k)};
    }
    for_each_sample(x, context, [&](const MetricInput& queries, NeighborList neighbors) {
      result.novelty[neighbors.query] = compute_novelty(neighbors);
      if (keeps_neighbors) store_neighbors(neighbors, result.neighbors);
      const double radius =
          reference.depth > 0 ? (*queries.space()->poincare_points())[neighbors.query].radius() : 0;
      embed_sample(reference, embedding, neighbors, radius, result.embedding.row(neighbors.query));
    });
    return result;
  }

  /// Its embedding is the one that was optimized, before `radius_scale` was applied.
  FittedMap reference;
  /// The caller's embedding.
  Points embedding;
  Matrix<double> unscaled_embedding;
  /// The same for the queries as for the training data, so that duplicates stay equal.
  Precision precision = Precision::float64;
  /// Null if the metric is precomputed.
  const KnnSearcher* searcher = nullptr;
};

Placer::Placer(const FittedMap& map, const Context& context) {
  ThreadPool thread_pool(context, 1e4 * static_cast<double>(map.embedding.rows()));
  thread_pool.progress().begin_stage("indexing");
  state_ = std::make_shared<const State>(map, thread_pool);
}

Matrix<double> Placer::transform(const Table& x, const Context& context) const {
  return place(x, context).embedding;
}

Placement Placer::place(const Table& x, const Context& context) const {
  return state_->place(x, false, context);
}

Placement Placer::place_with_neighbors(const Table& x, const Context& context) const {
  return state_->place(x, true, context);
}

std::vector<double> Placer::novelty(const Table& x, const Context& context) const {
  std::vector<double> result(get_row_count(x));
  state_->for_each_sample(x, context, [&](const MetricInput&, NeighborList neighbors) {
    result[neighbors.query] = state_->compute_novelty(neighbors);
  });
  return result;
}

double Placer::novelty_threshold(const Context& context) const {
  constexpr size_t kMaxSampleCount = 4096;
  const KnnSearcher* index = state_->searcher;
  require(index != nullptr,
          "novelty_threshold needs the training data, which a model of the precomputed metric does "
          "not store: use a percentile of the novelty of held-out samples");
  const size_t group_count = index->groups().size();
  const std::vector<Index> groups =
      draw_stratified_indices(std::min(group_count, kMaxSampleCount), group_count);
  std::vector<double> scores(groups.size());
  const NeighborHandler handle_neighbors = [&](NeighborList neighbors, size_t) {
    scores[neighbors.query] = state_->compute_novelty(neighbors);
  };
  ThreadPool thread_pool(context, 1e5 * static_cast<double>(groups.size()));
  index->search_subset(groups, state_->reference.spacings.n_neighbors, handle_neighbors,
                       thread_pool);
  std::sort(scores.begin(), scores.end());
  return scores[scores.size() * 95 / 100];
}

Matrix<double> embed_neighbors(const Neighbors& neighbors, Points embedding, double width,
                               const Context& context) {
  const size_t query_count = neighbors.indices.rows();
  const size_t k = neighbors.indices.cols();
  require(neighbors.distances.rows() == query_count && neighbors.distances.cols() == k && k > 0 &&
              k <= kSpacingNeighbors,
          Parameter("neighbors"), " must be a result of place_with_neighbors");
  ThreadPool thread_pool(context, 1e5 * static_cast<double>(query_count));
  FittedMap reference;
  reference.embedding = embedding;
  reference.width = width;
  validate_embedding(reference, thread_pool);
  Matrix<double> result(query_count, embedding.cols());
  thread_pool.parallel_for_blocks(query_count, 64, [&](Range queries, size_t) {
    for (size_t query = queries.begin; query < queries.end; ++query) {
      const std::int64_t* row = neighbors.indices.row(query);
      std::array<Index, kSpacingNeighbors> indices{};
      size_t count = 0;
      // Only the first entry cannot be padding.
      for (; count < k && (count == 0 || row[count] != -1); ++count) {
        require(static_cast<size_t>(row[count]) < embedding.rows(), Parameter("neighbors"),
                " has the index ", row[count], ", which is not a row of the embedding");
        indices[count] = static_cast<Index>(row[count]);
      }
      embed_sample(
          reference, embedding,
          {static_cast<Index>(query), count, indices.data(), neighbors.distances.row(query)}, 0,
          result.row(query));
    }
  });
  return result;
}

}  // namespace lowdim
