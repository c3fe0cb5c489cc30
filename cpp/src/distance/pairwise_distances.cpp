#include "distance/pairwise_distances.hpp"

#include "base/validation.hpp"
#include "distance/bit_distances.hpp"
#include "distance/term_distances.hpp"

namespace lowdim {
namespace {

/// For dense queries and samples that have a `MetricSpace`.
class SpaceDistances final : public PairwiseDistances {
 public:
  SpaceDistances(const MetricSpace& space, const std::vector<Index>& rows)
      : PairwiseDistances(rows.size()), space_(space), rows_(rows) {}

  void compute_reduced(const DistanceBlock& block, DistanceWorkspace& rows) const override {
    rows.clear();
    for (const Index sample : block.samples) rows.push_back(rows_[sample]);
    ScaledRow query(space_.points().cols());
    for (size_t i = 0; i < block.query_rows.size(); ++i) {
      query.load(block.queries.space()->points(), block.query_rows[i], space_.scale());
      space_.measure_reduced_distances(query, rows.data(), rows.size(),
                                       block.out + i * block.stride);
    }
  }
  void to_distances(double* reduced, size_t count) const override {
    space_.to_distances(reduced, count, reduced);
  }
  double estimate_pair_cost() const override { return static_cast<double>(space_.points().cols()); }

 private:
  const MetricSpace& space_;
  std::vector<Index> rows_;
};

/// Reads the upper triangle of a dense precomputed matrix, which is its own `queries`.
class PrecomputedDistances final : public PairwiseDistances {
 public:
  explicit PrecomputedDistances(const std::vector<Index>& rows)
      : PairwiseDistances(rows.size()), rows_(rows) {}

  void compute_reduced(const DistanceBlock& block,
                       DistanceWorkspace& /*workspace*/) const override {
    get_values(block.queries.table()).visit([&](auto view) {
      for (size_t i = 0; i < block.query_rows.size(); ++i) {
        for (size_t j = 0; j < block.samples.size(); ++j) {
          const auto [low, high] = std::minmax(block.query_rows[i], rows_[block.samples[j]]);
          block.out[i * block.stride + j] = std::max<double>(view.row(low)[high], 0);
        }
      }
    });
  }
  double estimate_pair_cost() const override { return 4; }

 private:
  std::vector<Index> rows_;
};

/// Calls the function of a custom metric on copies of a block's rows.
class CustomDistances final : public PairwiseDistances {
 public:
  CustomDistances(const MetricInput& input, const std::vector<Index>& rows)
      : PairwiseDistances(rows.size()), input_(input), rows_(rows) {}

  void compute_reduced(const DistanceBlock& block, DistanceWorkspace& rows) const override {
    // A function such as 1 - cosine similarity can be negative by float32 roundoff.
    constexpr double kTolerance = 4e-6;
    rows.clear();
    for (const Index sample : block.samples) rows.push_back(rows_[sample]);
    if (rows.empty()) return;
    Matrix<double> values(block.query_rows.size(), rows.size());
    (*input_.metric().function())(OwnedTable(block.queries.table(), block.query_rows).table(),
                                  OwnedTable(input_.table(), to_span(rows)).table(), values.data());
    for (size_t i = 0; i < values.rows(); ++i) {
      for (size_t j = 0; j < values.cols(); ++j) {
        const double value = values.row(i)[j];
        require(value >= -kTolerance && value < 1e290, Parameter("metric"),
                " must return finite distances that are not negative, got ", value, " from row ",
                Row{block.query_rows[i]}, " to sample ", rows[j]);
        block.out[i * block.stride + j] = std::max(value, 0.0);
      }
    }
  }
  /// That of an interpreted function.
  double estimate_pair_cost() const override { return 5000; }

 private:
  const MetricInput& input_;
  std::vector<Index> rows_;
};

}  // namespace

std::unique_ptr<PairwiseDistances> make_pairwise_distances(const MetricInput& input,
                                                           const std::vector<Index>& rows,
                                                           ThreadPool& thread_pool) {
  if (input.space()) return std::make_unique<SpaceDistances>(*input.space(), rows);
  if (input.metric() == Metric::precomputed) return std::make_unique<PrecomputedDistances>(rows);
  if (input.metric().function()) return std::make_unique<CustomDistances>(input, rows);
  if (should_pack_bits(input, thread_pool))
    return std::make_unique<BitDistances>(input, rows, thread_pool);
  return std::make_unique<TermDistances>(input, rows, thread_pool);
}

void for_each_reduced_batch(const PairwiseDistances& distances, const MetricInput& queries,
                            const std::vector<Index>& query_rows,
                            const DistanceBatchHandler& handle_batch, ThreadPool& thread_pool) {
  // The samples are split into chunks, so that a task is short and a single query is parallel.
  constexpr double kMaxTaskCost = 2e7;
  const size_t n = distances.size();
  const size_t chunk_size = std::min(
      std::max<size_t>(ceil_div(n, thread_pool.size()), 1024),
      1 + static_cast<size_t>(kMaxTaskCost / kMaxBlockQueries / distances.estimate_pair_cost()));
  const size_t chunk_count = ceil_div(n, chunk_size);
  const size_t batch_size =
      std::min(query_rows.size(), kMaxBlockQueries * ceil_div(4 * thread_pool.size(), chunk_count));
  const std::vector<Index> samples = make_index_range(n);
  Matrix<double> reduced(batch_size, n);
  PerWorker<DistanceWorkspace> workspaces(thread_pool);
  for (size_t first = 0; first < query_rows.size(); first += batch_size) {
    const size_t count = std::min(batch_size, query_rows.size() - first);
    const Index* rows = query_rows.data() + first;
    thread_pool.parallel_for(
        ceil_div(count, kMaxBlockQueries) * chunk_count, [&](size_t task, size_t worker) {
          const size_t query = task / chunk_count * kMaxBlockQueries;
          const size_t sample = task % chunk_count * chunk_size;
          distances.compute_reduced(
              {queries,
               {rows + query, rows + std::min(count, query + kMaxBlockQueries)},
               {samples.data() + sample, samples.data() + std::min(n, sample + chunk_size)},
               reduced.row(query) + sample,
               n},
              workspaces[worker]);
        });
    handle_batch({first, first + count}, reduced.data());
  }
}

void for_each_reduced_row(const PairwiseDistances& distances, const MetricInput& queries,
                          const std::vector<Index>& query_rows,
                          const DistanceRowHandler& handle_row, ThreadPool& thread_pool) {
  const DistanceBatchHandler handle_batch = [&](Range batch, double* reduced) {
    thread_pool.parallel_for(batch.size(), [&](size_t i, size_t worker) {
      handle_row(batch.begin + i, reduced + i * distances.size(), worker);
    });
  };
  for_each_reduced_batch(distances, queries, query_rows, handle_batch, thread_pool);
}

void for_each_distance_row(const MetricInput& input, std::string_view stage,
                           const DistanceRowHandler& handle_row, ThreadPool& thread_pool) {
  thread_pool.progress().begin_stage(stage, input.size());
  const std::vector<Index> rows = make_index_range(input.size());
  const auto distances = make_pairwise_distances(input, rows, thread_pool);
  const DistanceRowHandler convert_row = [&](size_t row, double* values, size_t worker) {
    distances->to_distances(values, rows.size());
    values[row] = 0;
    handle_row(row, values, worker);
    thread_pool.progress().add_units(1);
  };
  for_each_reduced_row(*distances, input, rows, convert_row, thread_pool);
}

}  // namespace lowdim
