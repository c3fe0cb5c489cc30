#include "neighbors/index/lazy_index.hpp"

#include "neighbors/exact/scan.hpp"
#include "neighbors/index/deduplicated_index.hpp"

namespace lowdim {
namespace {

/// The cost of building an index, in units of one scanned query.
constexpr size_t kBuildCostInQueries = 2048;
/// The fixed cost of one pass over the samples, in the same units.
constexpr size_t kPassCostInQueries = 64;
/// With fewer samples per neighbor, maintaining the candidate lists dominates a scan's time.
constexpr size_t kMinSamplesPerNeighbor = 512;
/// Limits `query count * k`, since each thread of a scan has candidate lists for all queries.
constexpr size_t kMaxCandidateCount = size_t{1} << 17;

bool has_equal_rows(Points a, Points b) {
  return a.rows() == b.rows() && a.cols() == b.cols() && a.visit([&](auto first) {
    return b.visit(
        [&](auto second) { return std::equal(first.data, first.row(first.rows), second.data); });
  });
}

}  // namespace

LazyIndex::LazyIndex(const MetricSpace& space, const SearchParameters& parameters,
                     ThreadPool& thread_pool)
    : space_(space), parameters_(parameters) {
  const bool is_explicit = parameters.algorithm == SearchAlgorithm::vp_tree ||
                           parameters.algorithm == SearchAlgorithm::approximate ||
                           parameters.device != Device::cpu;
  if (is_explicit || space.poincare_points() || has_many_duplicates(space.points(), thread_pool))
    get_or_build(thread_pool);
  if (parameters.algorithm == SearchAlgorithm::approximate && parameters.device == Device::cpu &&
      parameters.calibration_neighbor_count == 0) {
    small_batch_index_ =
        std::make_unique<LazyIndex>(space, SearchAlgorithm::automatic, thread_pool);
  }
}

const KnnIndex& LazyIndex::get_or_build(ThreadPool& thread_pool) const {
  if (const KnnIndex* built = index_) return *built;
  thread_pool.progress().begin_stage("indexing");
  std::unique_lock lock(build_mutex_, std::defer_lock);
  // Another thread may be building it. Polling keeps this call cancelable while it waits.
  while (!lock.try_lock_for(std::chrono::milliseconds(20))) thread_pool.progress().poll();
  if (!owned_index_) owned_index_ = make_knn_index(space_, parameters_, thread_pool);
  index_ = owned_index_.get();
  return *owned_index_;
}

void LazyIndex::search(const MetricSpace& queries, size_t k, const KnnResultHandler& handle_result,
                       ThreadPool& thread_pool) const {
  const size_t count = queries.points().rows();
  if (small_batch_index_ && count < kMinApproximateCount)
    return small_batch_index_->search(queries, k, handle_result, thread_pool);
  const bool can_scan =
      k * kMinSamplesPerNeighbor <= space_.points().rows() && count * k <= kMaxCandidateCount;
  const size_t cost = count + kPassCostInQueries;
  if (!is_built() && can_scan && scanned_queries_.fetch_add(cost) + cost <= kBuildCostInQueries)
    return scan_rows(space_, queries, k, handle_result, thread_pool);
  const KnnIndex& knn_index = get_or_build(thread_pool);
  thread_pool.progress().begin_stage("searching neighbors", count);
  // A self-query reuses the index's codes. With a fixed calibration, its result could differ from
  // that of the same queries in another batch.
  const bool is_self_query =
      &queries == &space_ || (parameters_.calibration_neighbor_count == 0 &&
                              has_equal_rows(queries.points(), space_.points()));
  knn_index.search(is_self_query ? space_ : queries, k, handle_result, thread_pool);
}

}  // namespace lowdim
