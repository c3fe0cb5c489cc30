// Metrics that compare the distances in an embedding with those in its input.
#include <numeric>

#include "base/random.hpp"
#include "base/validation.hpp"
#include "distance/distance_rows.hpp"
#include "lowdim/metrics.hpp"
#include "neighbors/index/knn_searcher.hpp"

namespace lowdim {
namespace {

/// Bytes per input value, for a kNN search and for computing all pairwise distances.
constexpr double kIndexBytes = 6;
constexpr double kTiledBytes = 16;

/// The `k` nearest neighbors of a stratified subsample of `count` samples, excluding each query.
Matrix<Index> find_nearest_neighbors(const MetricInput& dataset, size_t count, size_t k,
                                     ThreadPool& thread_pool) {
  Matrix<Index> result(count, k);
  const NeighborHandler store_neighbors = [&](NeighborList neighbors, size_t) {
    require_neighbor_count(neighbors, k);
    std::copy_n(neighbors.indices, k, result.row(neighbors.query));
  };
  const KnnSearcher searcher(dataset, SearchAlgorithm::automatic, Duplicates::keep, thread_pool);
  if (count == dataset.size()) {
    searcher.search_self(k, store_neighbors, thread_pool);
  } else {
    searcher.search_subset(draw_stratified_indices(count, dataset.size()), k, store_neighbors,
                           thread_pool);
  }
  return result;
}

/// Sums, over each sample's k neighbors in the embedding, the amount by which the neighbor's
/// 1-based rank in the input space exceeds k.
double sum_excess_ranks(const MetricInput& input, const Matrix<Index>& embedded_neighbors,
                        ThreadPool& thread_pool) {
  return sum_over_ranks(
      input,
      [&](size_t row, std::vector<Index>& others) {
        others.assign(embedded_neighbors.row(row), embedded_neighbors.row(row + 1));
      },
      [&](const std::vector<size_t>& ranks, size_t) {
        size_t sum = 0;
        for (const size_t rank : ranks) sum += rank - std::min(rank, embedded_neighbors.cols());
        return static_cast<double>(sum);
      },
      thread_pool);
}

/// Validates the arguments, and returns `score(input dataset, embedded dataset, thread_pool)`.
template <class Score>
auto score_embedding(const Table& x, Points embedding, MapMetrics metric, double bytes_per_value,
                     const Context& context, const Score& score) {
  require(metric.map != Metric::precomputed, Parameter("embedded_metric"),
          " must not be precomputed");
  const size_t sample_count = get_row_count(x);
  const auto n = static_cast<double>(sample_count);
  const auto value_count = static_cast<double>(get_values(x).rows() * get_values(x).cols());
  require_memory(
      "this score",
      200 * n + (metric.input == Metric::precomputed
                     ? 0
                     : value_count * (bytes_per_value + get_metric_space_bytes(metric.input))));
  ThreadPool thread_pool(context, n * (value_count + 16 * n));
  const MetricInput input(x, metric.input, thread_pool);
  if (metric.input == Metric::precomputed)
    check_precomputed_distances(input, /*is_self_query=*/true, thread_pool);
  validate_and_get_max_abs("X_embedded", embedding, thread_pool);
  const MetricInput embedded(
      embedding, metric.map, thread_pool,
      "X_embedded (for a Euclidean embedding, pass embedded_metric=\"euclidean\")");
  require(embedding.rows() == sample_count, Parameter("X_embedded"), " has ", embedding.rows(),
          " samples, but X has ", sample_count);
  return score(input, embedded, thread_pool);
}

void check_n_neighbors(std::int64_t k, size_t max_neighbors, size_t rows) {
  require(k >= 1 && static_cast<size_t>(k) <= max_neighbors, Parameter("n_neighbors"),
          " must be from 1 to ", max_neighbors, " for ", rows, " samples, got ", k);
}

struct NeighborOverlap {
  Matrix<Index> input_neighbors;
  /// For each query, how many of its `input_neighbors` are also its neighbors in the embedding.
  std::vector<size_t> shared_counts;
};

/// Compares the neighbors of a stratified subsample of `query_count` samples.
NeighborOverlap compute_neighbor_overlap(const Table& x, Points embedding, std::int64_t n_neighbors,
                                         MapMetrics metric, size_t query_count,
                                         const Context& context) {
  return score_embedding(
      x, embedding, metric, kIndexBytes, context,
      [&](const MetricInput& input, const MetricInput& embedded, ThreadPool& thread_pool) {
        check_n_neighbors(n_neighbors, embedding.rows() - 1, embedding.rows());
        const auto k = static_cast<size_t>(n_neighbors);
        Matrix<Index> embedded_neighbors =
            find_nearest_neighbors(embedded, query_count, k, thread_pool);
        NeighborOverlap overlap{find_nearest_neighbors(input, query_count, k, thread_pool),
                                std::vector<size_t>(query_count)};
        thread_pool.parallel_for_blocks(query_count, 256, [&](Range rows, size_t) {
          for (size_t row = rows.begin; row < rows.end; ++row) {
            Index* const first = embedded_neighbors.row(row);
            std::sort(first, first + k);
            overlap.shared_counts[row] = std::count_if(
                overlap.input_neighbors.row(row), overlap.input_neighbors.row(row + 1),
                [&](Index neighbor) { return std::binary_search(first, first + k, neighbor); });
          }
        });
        return overlap;
      });
}

/// The sum of the relative errors of the pairs at a positive distance, and their number.
struct DistortionSum {
  /// `unit` converts the embedded distances to the units of the input's.
  void add(const double* input_distances, const double* embedded_distances, size_t count,
           double unit) {
    double sum = 0;
    double nonzero_count = 0;
#pragma omp simd simdlen(8) reduction(+ : sum, nonzero_count)
    for (size_t i = 0; i < count; ++i) {
      const double mask = input_distances[i] > 0 ? 1 : 0;
      sum += mask * std::abs(embedded_distances[i] * unit - input_distances[i]) /
             (input_distances[i] + (1 - mask));
      nonzero_count += mask;
    }
    total += sum;
    pair_count += nonzero_count;
  }

  double total = 0;
  double pair_count = 0;
};

/// Sets each sample's sum over its pairs with the samples after it.
void sum_tiled_distortions(const MetricInput& input, const MetricInput& embedded,
                           std::vector<DistortionSum>& sums, ThreadPool& thread_pool) {
  const size_t n = input.size();
  DistanceRows input_rows(input, /*is_reduced=*/false, thread_pool);
  DistanceRows embedded_rows(embedded, /*is_reduced=*/false, thread_pool);
  const double unit = embedded_rows.get_unit() / input_rows.get_unit();
  thread_pool.progress().begin_stage("distortion", n * (n - 1) / 2);
  thread_pool.parallel_for_blocks(n, input_rows.block(), [&](Range rows, size_t worker) {
    const size_t first = rows.begin / kPanel * kPanel;
    const double* input_distances = input_rows.compute_block(rows, first, worker);
    const double* embedded_distances = embedded_rows.compute_block(rows, first, worker);
    for (size_t row = rows.begin; row < rows.end; ++row) {
      const size_t offset = (row - rows.begin) * (n - first) + row + 1 - first;
      sums[row].add(input_distances + offset, embedded_distances + offset, n - 1 - row, unit);
      thread_pool.progress().add_units(n - 1 - row);
    }
  });
}

/// Like `sum_tiled_distortions`, for any input.
void sum_pairwise_distortions(const MetricInput& input, const MetricInput& embedded,
                              std::vector<DistortionSum>& sums, ThreadPool& thread_pool) {
  const size_t n = input.size();
  const std::vector<Index> rows = make_index_range(n);
  const auto embedded_distances = make_pairwise_distances(embedded, rows, thread_pool);
  Matrix<double> buffers(thread_pool.size(), n);
  PerWorker<DistanceWorkspace> workspaces(thread_pool);
  const DistanceRowHandler add_row = [&](size_t row, const double* distances, size_t worker) {
    const Span<const Index> others{&rows[row] + 1, rows.data() + n};
    double* buffer = buffers.row(worker);
    embedded_distances->compute_reduced({embedded, {&rows[row], others.first}, others, buffer, 0},
                                        workspaces[worker]);
    embedded_distances->to_distances(buffer, others.size());
    sums[row].add(distances + row + 1, buffer, others.size(), 1);
  };
  for_each_distance_row(input, "distortion", add_row, thread_pool);
}

double compute_mean_distortion(const MetricInput& input, const MetricInput& embedded,
                               ThreadPool& thread_pool) {
  check_all_distances_known(input, "distortion", thread_pool);
  std::vector<DistortionSum> sums(input.size());
  (input.has_tile_kernel() && embedded.has_tile_kernel()
       ? sum_tiled_distortions
       : sum_pairwise_distortions)(input, embedded, sums, thread_pool);
  DistortionSum all;
  for (const DistortionSum& sum : sums)
    all = {all.total + sum.total, all.pair_count + sum.pair_count};
  require(all.pair_count > 0, "distortion needs two samples of ", Parameter("X"),
          " at a positive distance");
  return all.total / all.pair_count;
}

}  // namespace

double trustworthiness(const Table& x, Points embedding, std::int64_t n_neighbors,
                       MapMetrics metric, const Context& context) {
  return score_embedding(
      x, embedding, metric, kTiledBytes, context,
      [&](const MetricInput& input, const MetricInput& embedded, ThreadPool& thread_pool) {
        check_all_distances_known(input, "trustworthiness", thread_pool);
        check_n_neighbors(n_neighbors, (embedding.rows() - 1) / 2, embedding.rows());
        const Matrix<Index> embedded_neighbors =
            find_nearest_neighbors(embedded, embedding.rows(), n_neighbors, thread_pool);
        const double excess = sum_excess_ranks(input, embedded_neighbors, thread_pool);
        const auto n = static_cast<double>(embedded_neighbors.rows());
        const auto k = static_cast<double>(embedded_neighbors.cols());
        return 1 - 2 * excess / (n * k * (2 * n - 3 * k - 1));
      });
}

double neighbor_recall(const Table& x, Points embedding, std::int64_t n_neighbors,
                       MapMetrics metric, std::optional<std::int64_t> sample_size,
                       const Context& context) {
  require(sample_size.value_or(1) > 0, Parameter("sample_size"), " must be positive, got ",
          sample_size.value_or(1));
  const bool is_precomputed = metric.input == Metric::precomputed;
  const size_t count = is_precomputed || !sample_size
                           ? embedding.rows()
                           : std::min<size_t>(*sample_size, embedding.rows());
  const std::vector<size_t> shared_counts =
      compute_neighbor_overlap(x, embedding, n_neighbors, metric, count, context).shared_counts;
  return std::accumulate(shared_counts.begin(), shared_counts.end(), 0.0) /
         static_cast<double>(count * n_neighbors);
}

SampleRecalls neighbor_recall_samples(const Table& x, Points embedding, std::int64_t n_neighbors,
                                      MapMetrics metric, const Context& context) {
  const size_t sample_count = get_row_count(x);
  const NeighborOverlap overlap =
      compute_neighbor_overlap(x, embedding, n_neighbors, metric, sample_count, context);
  SampleRecalls result{std::vector<double>(sample_count),
                       Matrix<std::int64_t>(sample_count, n_neighbors)};
  for (size_t row = 0; row < sample_count; ++row) {
    result.recalls[row] =
        static_cast<double>(overlap.shared_counts[row]) / static_cast<double>(n_neighbors);
    std::copy_n(overlap.input_neighbors.row(row), n_neighbors, result.neighbors.row(row));
  }
  return result;
}

double distortion(const Table& x, Points embedding, MapMetrics metric, const Context& context) {
  return score_embedding(x, embedding, metric, kTiledBytes, context, compute_mean_distortion);
}

}  // namespace lowdim
