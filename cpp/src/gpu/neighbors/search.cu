#include "gpu/neighbors/search.hpp"

#include "base/random.hpp"
#include "gpu/neighbors/block_scan.hpp"
#include "gpu/neighbors/cell_prober.hpp"

namespace lowdim::gpu {
namespace {

using RankedBatchHandler =
    std::function<void(const NeighborBatch& batch, const CellRanking& ranking)>;

/// A query's lists, results and distances to the centroids.
size_t get_query_bytes(size_t sample_count, size_t cols, size_t k) {
  return 128 + sizeof(Candidate) * CandidateLists::choose_capacity(k) + 28 * k + 4 * cols +
         17 * (choose_cell_count(sample_count) + 8) / 4;
}

size_t choose_batch_size(size_t sample_count, size_t cols, size_t query_count, size_t k) {
  // Ranking compares all pairs of a query's candidates, and must not delay cancellation.
  constexpr size_t kMaxComparisonCount = size_t{1} << 37;
  const size_t max_size =
      std::min({ceil_div(4 * get_workspace_bytes(), get_query_bytes(sample_count, cols, k)),
                get_max_probe_count(cols), ceil_div(kMaxComparisonCount, k * k)});
  return ceil_div(query_count, ceil_div(query_count, max_size));
}

/// Writes the k nearest candidates of each query, by their exact distances.
void rerank_candidates(Stream& stream, const CandidateLists& lists, DevicePointer<Index> indices,
                       DevicePointer<double> reduced_distances) {
  launch(stream, lists.query_count, [=] LOWDIM_DEVICE(Index query) {
    QueryState state = lists.states[query];
    lists.prune(query, state);
    lists.states[query].count = state.count;
  });
  // Most lists are now shorter than this.
  const auto thread_count = static_cast<Index>(round_up(lists.k + lists.k / 4, 32));
  launch(stream, size_t{lists.query_count} * thread_count, [=] LOWDIM_DEVICE(Index index) {
    const Index query = index / thread_count;
    const DevicePointer<Candidate> list = lists.get_list(query);
    for (Index slot = index % thread_count; slot < lists.states[query].count; slot += thread_count)
      list[slot].reduced_distance = lists.compute_distance(lists.rows[query], list[slot].sample);
  });
  launch(stream, size_t{lists.query_count} * thread_count, [=] LOWDIM_DEVICE(Index index) {
    const Index query = index / thread_count;
    const DevicePointer<const Candidate> list = lists.get_list(query);
    const Index count = lists.states[query].count;
    for (Index slot = index % thread_count; slot < count; slot += thread_count) {
      const Candidate candidate = list[slot];
      Index rank = 0;
      for (Index other = 0; other < count; ++other)
        rank += Candidate(list[other]).is_nearer_than(candidate) ? 1 : 0;
      if (rank >= lists.k) continue;
      indices[size_t{query} * lists.k + rank] = candidate.sample;
      reduced_distances[size_t{query} * lists.k + rank] = candidate.reduced_distance;
    }
  });
}

void search_batches(Stream& stream, const InvertedFile& file, const DeviceSamples& queries,
                    const Buffer<Index>& rows, size_t k, float max_gap,
                    const RankedBatchHandler& handle_batch, Progress& progress) {
  const size_t batch_size = choose_batch_size(file.samples.rows(), queries.cols(), rows.size(), k);
  const size_t capacity = CandidateLists::choose_capacity(k);
  Buffer<Candidate> candidates(stream, batch_size * capacity);
  Buffer<Index> indices(stream, batch_size * k);
  Buffer<double> reduced_distances(stream, batch_size * k);
  for (size_t first = 0; first < rows.size(); first += batch_size) {
    const size_t count = std::min(batch_size, rows.size() - first);
    Buffer<QueryState> states = make_filled_buffer(stream, count, QueryState());
    const CandidateLists lists{static_cast<Index>(count),
                               static_cast<Index>(k),
                               static_cast<Index>(capacity),
                               rows.data() + first,
                               candidates.data(),
                               states.data(),
                               {queries.view(), file.samples.view(), file.exact_scale},
                               file.centroids.scale / file.exact_scale};
    const CellRanking ranking = rank_cells(stream, file, lists);
    probe_cells(stream, file, ranking, max_gap, lists, progress);
    rerank_candidates(stream, lists, indices.data(), reduced_distances.data());
    handle_batch({count, lists.rows, indices.data(), reduced_distances.data()}, ranking);
    progress.add_units(count);
  }
}

/// The relative gap up to which each neighbor's query must probe to find it.
Buffer<float> measure_gaps(Stream& stream, const InvertedFile& file, const NeighborBatch& batch,
                           const CellRanking& ranking, size_t k) {
  Buffer<float> gaps(stream, batch.query_count * k);
  launch(stream, gaps.size(),
         [=, factor = file.centroids.scale / file.exact_scale, cells = file.sample_cells.data(),
          distances = ranking.distances.view(), nearest = ranking.nearest.data(),
          gaps = gaps.data()] LOWDIM_DEVICE(Index index) {
           const auto query = static_cast<Index>(index / k);
           const auto squared_limit =
               static_cast<float>(batch.reduced_distances[query * k + k - 1] * factor * factor);
           const float gap = nearest[query].get_relative_gap(
               distances(query, cells[batch.indices[index]]), squared_limit);
           // An overflow gives NaN.
           gaps[index] = gap >= 0 ? gap : kInfinity<float>;
         });
  return gaps;
}

/// The relative gap at which a subsample of the queries reaches `recall`, with a margin.
float calibrate_gap(Stream& stream, const InvertedFile& file, const DeviceSamples& queries,
                    size_t k, double recall, Progress& progress) {
  constexpr size_t kQueryCount = 512;
  // Probes are cheap here, so the margin covers the sampling error and helps the worst queries.
  constexpr double kMissFraction = 0.5;
  const Buffer<Index> rows(stream, draw_stratified_indices(kQueryCount, queries.rows()));
  std::vector<float> gaps;
  const RankedBatchHandler add_gaps = [&](const NeighborBatch& batch, const CellRanking& ranking) {
    const std::vector<float> batch_gaps = measure_gaps(stream, file, batch, ranking, k).download();
    gaps.insert(gaps.end(), batch_gaps.begin(), batch_gaps.end());
  };
  progress.begin_stage("calibrating search", kQueryCount);
  search_batches(stream, file, queries, rows, k, kInfinity<float>, add_gaps, progress);
  // A sample always finds itself.
  const size_t neighbor_count = kQueryCount * (&queries == &file.samples ? k - 1 : k);
  float* gap = &gaps[static_cast<size_t>(kMissFraction * (1 - recall) *
                                         static_cast<double>(neighbor_count))];
  std::nth_element(gaps.data(), gap, gaps.data() + gaps.size(), std::greater<>());
  return *gap;
}

}  // namespace

void search_file(Stream& stream, const InvertedFile& file, const DeviceSamples& queries,
                 const Buffer<Index>& rows, size_t k, const SearchParameters& parameters,
                 const BatchHandler& handle_batch, Progress& progress) {
  const bool is_approximate = parameters.algorithm == SearchAlgorithm::approximate &&
                              parameters.recall < 1 &&
                              std::min(rows.size(), file.samples.rows()) >= kMinApproximateCount;
  const float max_gap = is_approximate
                            ? calibrate_gap(stream, file, queries, k, parameters.recall, progress)
                            : kInfinity<float>;
  progress.begin_stage("searching neighbors", rows.size());
  search_batches(
      stream, file, queries, rows, k, max_gap,
      [&](const NeighborBatch& batch, const CellRanking&) { handle_batch(batch); }, progress);
}

double estimate_search_bytes(Points samples, size_t query_count, size_t k) {
  const size_t n = samples.rows();
  const size_t batch_size = choose_batch_size(n, samples.cols(), query_count, k);
  const size_t assignment_bytes =
      std::min(get_workspace_bytes(), 4 * n * (choose_cell_count(n) + 8 + samples.cols()));
  return std::max(static_cast<double>(assignment_bytes),
                  static_cast<double>(batch_size * get_query_bytes(n, samples.cols(), k)) +
                      estimate_scan_bytes(samples, batch_size));
}

}  // namespace lowdim::gpu
