#include "neighbors/approximate/inverted_file_index.hpp"

#include "base/random.hpp"
#include "neighbors/approximate/cell_prober.hpp"
#include "neighbors/approximate/graph_refiner.hpp"

namespace lowdim {
namespace {

/// A cheap refinement usually finds half of the missing neighbors.
constexpr double kCoarseMissFactor = 2;

}  // namespace

InvertedFileIndex::InvertedFileIndex(const MetricSpace& space, double recall,
                                     size_t calibration_neighbor_count, bool needs_exact_distances,
                                     ThreadPool& thread_pool)
    : QuantizedIndex(space, thread_pool),
      recall_(recall),
      needs_exact_distances_(needs_exact_distances),
      file_(build_inverted_file(codes_, space.norm(), thread_pool)) {
  set_order(codes_.encoded_indices);
  if (calibration_neighbor_count > 0)
    fixed_calibration_ = calibrate(space, codes_, calibration_neighbor_count, thread_pool);
}

std::vector<Index> InvertedFileIndex::order_queries(const Codes& codes,
                                                    ThreadPool& thread_pool) const {
  if (codes.encoded_indices.empty()) return {};
  const Matrix<Index> order =
      file_.centroids.assign(codes.values.view(), codes.encoded_indices, thread_pool).entries;
  return {order.data(), order.data() + order.size()};
}

InvertedFileIndex::Calibration InvertedFileIndex::calibrate(const MetricSpace& queries,
                                                            const Codes& codes, size_t k,
                                                            ThreadPool& thread_pool) const {
  // With many neighbors, the queries' recalls vary less.
  std::vector<Index> rows = draw_subsample(
      codes.encoded_indices,
      std::clamp<size_t>(codes.encoded_indices.size() / 256, k < 64 ? 512 : 256, 1024));
  // A self-query always finds itself, so that hit is excluded. `margin` covers the sampling error.
  const size_t neighbor_count = rows.size() * (is_self_query(queries) ? k - 1 : k);
  const double margin = std::min(0.15, 3 / std::sqrt(static_cast<double>(rows.size())));
  const double max_miss_count = (1 - margin) * (1 - recall_) * static_cast<double>(neighbor_count);

  std::vector<double> kth_reduced_distances(rows.size());
  const size_t max_count = std::max(k, codes_.encoded_indices.size());
  // Head keys only rank the samples. The true neighbors are taken to be among the first `count`
  // once very few of them are in the second half.
  size_t count = file_.get_head_panels() != nullptr ? std::min(5 * k + 100, max_count) : k;
  for (;; count = std::min(4 * count, max_count)) {
    ProbeCalibration calibration(file_, k, thread_pool);
    const KnnResultHandler add_query = [&](KnnResult result, size_t worker) {
      const double kth = result.reduced_distances[k - 1];
      kth_reduced_distances[std::find(rows.begin(), rows.end(), result.query) - rows.begin()] = kth;
      calibration.add_query(codes.values.row(result.query), result, quantizer_.to_key(kth), worker);
    };
    thread_pool.progress().begin_stage("calibrating search", rows.size());
    search_rows(queries, codes, rows, count, {file_.centroids.size(), 0, {}, {1, 0, count}},
                add_query, thread_pool);
    calibration.merge_queries(thread_pool);
    if (count < max_count && 2 * calibration.find_head_rank(max_miss_count / 2) > count) continue;
    return {calibration.choose_rule(max_miss_count),
            calibration.choose_rule(kCoarseMissFactor * max_miss_count),
            std::move(rows),
            std::move(kth_reduced_distances),
            k,
            max_miss_count};
  }
}

bool InvertedFileIndex::should_refine(const Calibration& calibration) const {
  const size_t probe_count = calibration.rule.min_count;
  const size_t coarse_probe_count = calibration.coarse_rule.min_count;
  const size_t saved_count =
      (probe_count - coarse_probe_count) * codes_.values.rows() / file_.centroids.size();
  // With few columns a scan is cheaper than the paths, and with few neighbors there are few paths.
  // The last condition bounds the waste if the refinement fails.
  const size_t k = calibration.k;
  return file_.get_head_panels() != nullptr && k >= 8 && k <= GraphRefiner::kMaxNeighborCount &&
         saved_count > 6 * k * k && 3 * probe_count >= 5 * coarse_probe_count;
}

bool InvertedFileIndex::search_and_refine(const Calibration& calibration,
                                          const KnnResultHandler& handle_result,
                                          ThreadPool& thread_pool) const {
  const std::vector<Index>& rows = codes_.encoded_indices;
  GraphRefiner refiner(space_, quantizer_, codes_, calibration.k, thread_pool);
  thread_pool.progress().begin_stage("probing cells", rows.size());
  search_rows(
      space_, codes_, rows, calibration.k, calibration.coarse_rule,
      [&](KnnResult result, size_t) { refiner.set_neighbors(result); }, thread_pool);
  refiner.add_reverse_edges(thread_pool);

  const auto count_misses = [&](size_t min_path_count) {
    return thread_pool.parallel_sum(calibration.rows.size(), 16, [&](Range range, size_t worker) {
      double miss_count = 0;
      const double* kth_reduced_distance = &calibration.kth_reduced_distances[range.begin];
      const KnnResultHandler add_misses = [&](KnnResult result, size_t) {
        const double* end = result.reduced_distances + result.count;
        miss_count +=
            static_cast<double>(end - std::upper_bound<const double*>(result.reduced_distances, end,
                                                                      *kth_reduced_distance++));
      };
      refiner.refine(&calibration.rows[range.begin], range.size(), min_path_count, add_misses,
                     worker);
      return miss_count;
    });
  };
  size_t min_path_count = 4;
  while (min_path_count > 0 && count_misses(min_path_count) > calibration.max_miss_count)
    --min_path_count;
  if (min_path_count == 0) return false;
  thread_pool.progress().begin_stage("searching neighbors", codes_.values.rows());
  thread_pool.parallel_for_blocks(rows.size(), 256, [&](Range range, size_t worker) {
    refiner.refine(&rows[range.begin], range.size(), min_path_count, handle_result, worker);
    thread_pool.progress().add_units(range.size());
  });
  return true;
}

std::optional<KnnResult> InvertedFileIndex::rank_by_codes(CandidateList& list, Index query,
                                                          Reranker& reranker) const {
  reranker.prune(list, query);
  const double min_key = space_.to_reduced(200 * codes_.error);
  for (size_t i = 0; i < list.count; ++i) {
    if (list.keys[i] < min_key && list.rows[i] != query) return std::nullopt;
  }
  return reranker.rank_by_keys(list, query, 1 / quantizer_.to_key(1));
}

void InvertedFileIndex::search_rows(const MetricSpace& queries, const Codes& codes,
                                    const std::vector<Index>& rows, size_t k, const ProbeRule& rule,
                                    const KnnResultHandler& handle_result,
                                    ThreadPool& thread_pool) const {
  // Queries that the rule was not calibrated on may all be outliers, which probe every cell.
  const size_t probe_count =
      fixed_calibration_ && !is_self_query(queries) ? file_.centroids.size() : rule.min_count;
  // A larger block loads each cell for more queries. The limits are for the candidate lists'
  // memory, short tasks, and load balance. A query's result does not depend on its block.
  const size_t max_block_size =
      std::min({(size_t{1} << 18) / std::max(k, rule.head_rule.typical_count),
                (size_t{1} << 32) / codes_.values.size() * file_.centroids.size() / probe_count,
                ceil_div(rows.size(), 10 * thread_pool.size())});
  const size_t block_size = std::clamp<size_t>(max_block_size, kPanel, 4096);
  PerWorker<Reranker> rerankers = make_rerankers(queries, k, thread_pool);
  const bool may_use_codes =
      !needs_exact_distances_ && is_self_query(queries) && codes_.outlier_indices.empty();
  PerWorker<std::optional<CellProber>> probers(thread_pool);
  thread_pool.parallel_for_blocks(rows.size(), block_size, [&](Range range, size_t worker) {
    std::optional<CellProber>& prober = probers[worker];
    if (!prober) prober.emplace(file_, rule, codes.values.view(), block_size, rerankers[worker]);
    prober->probe(&rows[range.begin], range.size());
    for (size_t i = 0; i < range.size(); ++i) {
      CandidateList& list = prober->get_candidates(i);
      const Index query = rows[range.begin + i];
      const auto result =
          may_use_codes ? rank_by_codes(list, query, rerankers[worker]) : std::nullopt;
      handle_result(
          result ? *result : rerankers[worker].rerank(list, query, codes_.outlier_indices), worker);
    }
    thread_pool.progress().add_units(range.size());
  });
}

void InvertedFileIndex::search_encoded(const MetricSpace& queries, const Codes& codes, size_t k,
                                       const KnnResultHandler& handle_result,
                                       ThreadPool& thread_pool) const {
  std::optional<Calibration> own_calibration;
  const Calibration& calibration =
      fixed_calibration_ ? *fixed_calibration_
                         : own_calibration.emplace(calibrate(queries, codes, k, thread_pool));
  if (is_self_query(queries) && k == calibration.k && should_refine(calibration) &&
      search_and_refine(calibration, handle_result, thread_pool))
    return;
  thread_pool.progress().begin_stage("searching neighbors", codes.values.rows());
  search_rows(queries, codes, codes.encoded_indices, k, calibration.rule, handle_result,
              thread_pool);
}

}  // namespace lowdim
