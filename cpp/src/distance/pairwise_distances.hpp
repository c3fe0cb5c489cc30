// The distances that have no tile kernel: those of sparse input, and of metrics other than norms.
#pragma once

#include <memory>

#include "distance/metric_input.hpp"
#include "matrix/owned_table.hpp"

namespace lowdim {

/// The maximum number of queries in a `DistanceBlock`.
constexpr size_t kMaxBlockQueries = Panels<double>::kWidth;

/// Rows of `queries` and samples, whose reduced distances go to `out[query * stride + sample]`.
struct DistanceBlock {
  const MetricInput& queries;
  Span<const Index> query_rows;
  Span<const Index> samples;
  double* out;
  size_t stride;
};

/// One thread's scratch memory, which is initially empty.
using DistanceWorkspace = std::vector<Index>;

/// Computes the distances from queries to a fixed list of samples. Thread-safe.
class PairwiseDistances {
 public:
  explicit PairwiseDistances(size_t sample_count) : sample_count_(sample_count) {}
  virtual ~PairwiseDistances() = default;

  size_t size() const { return sample_count_; }
  /// A reduced distance increases monotonically with the distance, and is cheaper.
  virtual void compute_reduced(const DistanceBlock& block, DistanceWorkspace& workspace) const = 0;
  /// Converts reduced distances to distances in the metric, in place.
  virtual void to_distances(double* /*reduced*/, size_t /*count*/) const {}
  /// The estimated operation count of one distance.
  virtual double estimate_pair_cost() const = 0;

 private:
  size_t sample_count_;
};

/// The samples are the `rows` of `input`, which must outlive the result, and be dense if it is
/// precomputed.
std::unique_ptr<PairwiseDistances> make_pairwise_distances(const MetricInput& input,
                                                           const std::vector<Index>& rows,
                                                           ThreadPool& thread_pool);

/// Receives the reduced distances from a range of the queries to all samples, as a matrix.
using DistanceBatchHandler = std::function<void(Range queries, double* reduced)>;

/// Calls `handle_batch` on the calling thread, with consecutive ranges of `query_rows`.
void for_each_reduced_batch(const PairwiseDistances& distances, const MetricInput& queries,
                            const std::vector<Index>& query_rows,
                            const DistanceBatchHandler& handle_batch, ThreadPool& thread_pool);

/// Receives a query's distances to all samples, on any worker. It may overwrite them.
using DistanceRowHandler = std::function<void(size_t query, double* distances, size_t worker)>;

/// Calls `handle_row` with each offset into `query_rows`, and that query's reduced distances.
void for_each_reduced_row(const PairwiseDistances& distances, const MetricInput& queries,
                          const std::vector<Index>& query_rows,
                          const DistanceRowHandler& handle_row, ThreadPool& thread_pool);

/// Calls `handle_row` with each row of the distance matrix of `input`, whose diagonal is 0, as the
/// progress stage `stage`.
void for_each_distance_row(const MetricInput& input, std::string_view stage,
                           const DistanceRowHandler& handle_row, ThreadPool& thread_pool);

}  // namespace lowdim
