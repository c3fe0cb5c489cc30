#include "distance/distance_rows.hpp"

#include "distance/ordering.hpp"

namespace lowdim {
namespace {

/// Writes the ascending ranks of `targets` by distance. `candidates` must have capacity `n`.
void compute_target_ranks(const double* distances, size_t n, const std::vector<Index>& targets,
                          Index* candidates, std::vector<size_t>& ranks) {
  std::vector<KeyIndexPair> sorted(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) sorted[i] = {distances[targets[i]], targets[i]};
  std::sort(sorted.begin(), sorted.end());
  ranks.resize(targets.size());
  // From the farthest target to the nearest, each pass keeps the samples that rank before it.
  size_t count = n;
  for (size_t i = sorted.size(); i-- > 0;) {
    const auto [limit, target] = sorted[i];
    size_t kept_count = 0;
    if (i + 1 == sorted.size()) {
      for (Index other = 0; other < target; ++other)
        kept_count += distances[candidates[kept_count] = other] <= limit ? 1 : 0;
      for (Index other = target + 1; other < n; ++other)
        kept_count += distances[candidates[kept_count] = other] < limit ? 1 : 0;
    } else {
      for (size_t position = 0; position < count; ++position) {
        const Index other = candidates[kept_count] = candidates[position];
        kept_count +=
            (other < target ? distances[other] <= limit : distances[other] < limit) ? 1 : 0;
      }
    }
    count = kept_count;
    ranks[i] = count + 1;
  }
}

}  // namespace

DistanceRows::DistanceRows(const MetricInput& input, bool is_reduced, ThreadPool& thread_pool)
    : input_(input), size_(input.size()), distance_buffers_(thread_pool.size(), block() * size_) {
  const MetricSpace* space = input.space();
  if (space == nullptr) return;
  pairwise_op_ = is_reduced ? space->reduced_pairwise_op() : space->pairwise_op();
  points_ = space->make_pairwise_rows(make_index_range(size_), thread_pool);
  panels_ = pack_rows(points_.view(), thread_pool);
}

double* DistanceRows::compute_block(Range rows, size_t first, size_t worker) {
  double* out = distance_buffers_.row(worker);
  if (input_.space()) {
    compute_pairwise(pairwise_op_, slice_rows(points_.view(), rows), panels_, {first, size_}, out);
    return out;
  }
  get_values(input_.table()).visit([&](auto view) {
    for (size_t i = 0; i < rows.size(); ++i)
      std::transform(view.row(rows.begin + i) + first, view.row(rows.begin + i + 1),
                     out + i * (size_ - first),
                     [](double distance) { return std::max(distance, 0.0); });
  });
  return out;
}

double sum_over_ranks(const MetricInput& input, const TargetSelector& select_targets,
                      const RankScorer& score_ranks, ThreadPool& thread_pool) {
  const size_t n = input.size();
  Matrix<Index> candidates(thread_pool.size(), n);
  PerWorker<std::vector<Index>> targets(thread_pool);
  PerWorker<std::vector<size_t>> ranks(thread_pool);
  const auto score_row = [&](size_t row, double* values, size_t worker) {
    values[row] = std::numeric_limits<double>::infinity();
    select_targets(row, targets[worker]);
    compute_target_ranks(values, n, targets[worker], candidates.row(worker), ranks[worker]);
    return score_ranks(ranks[worker], row);
  };
  if (!input.has_tile_kernel()) {
    std::vector<double> scores(n);
    const DistanceRowHandler store_score = [&](size_t row, double* values, size_t worker) {
      scores[row] = score_row(row, values, worker);
    };
    for_each_distance_row(input, "ranking", store_score, thread_pool);
    return std::accumulate(scores.begin(), scores.end(), 0.0);
  }
  DistanceRows distances(input, /*is_reduced=*/true, thread_pool);
  thread_pool.progress().begin_stage("ranking", n);
  return thread_pool.parallel_sum(n, distances.block(), [&](Range rows, size_t worker) {
    double sum = 0;
    double* values = distances.compute_block(rows, 0, worker);
    for (size_t row = rows.begin; row < rows.end; ++row, values += n)
      sum += score_row(row, values, worker);
    thread_pool.progress().add_units(rows.size());
    return sum;
  });
}

}  // namespace lowdim
