#include "neighbors/exact/poincare_index.hpp"

namespace lowdim {

PoincareIndex::PoincareIndex(const MetricSpace& space, ThreadPool& thread_pool)
    : KnnIndex(space),
      order_(order_by_farthest_pair_splits(space.poincare_points()->view(), thread_pool)) {
  const size_t dims = space.points().cols();
  const size_t count = ceil_div(order_.size(), kPanel);
  groups_ = {Panels<double>(count * kPanel, dims + 1), make_filled_matrix<Index>(count, kPanel, 0),
             make_filled_matrix(count, dims + 2, 0.0)};
  std::copy(order_.begin(), order_.end(), groups_.rows.data());
  const Matrix<double> weighted = space.make_pairwise_rows(order_, thread_pool);
  const std::vector<double> padding(dims + 1, kInfinity<double>);
  thread_pool.parallel_for_blocks(order_.size(), kPanel, [&](Range range, size_t) {
    for (size_t position = range.begin; position < range.begin + kPanel; ++position)
      groups_.points.set_point(position,
                               position < range.end ? weighted.row(position) : padding.data());
    compute_bounding_sphere(range.begin / kPanel, slice_rows(weighted.view(), range));
  });
}

void PoincareIndex::compute_bounding_sphere(size_t group, MatrixView<double> weighted) {
  const size_t dims = weighted.cols - 1;
  double* center = groups_.bounds.row(group);
  for (size_t i = 0; i < weighted.rows; ++i)
    axpy(1 / static_cast<double>(weighted.rows), weighted.row(i), dims, center);
  double max_reduced_distance = 0;
  double min_weight = kInfinity<double>;
  for (size_t i = 0; i < weighted.rows; ++i) {
    max_reduced_distance =
        std::max(max_reduced_distance, squared_distance(weighted.row(i), center, dims));
    min_weight = std::min(min_weight, weighted.row(i)[dims]);
  }
  // The radius is inflated so that the triangle-inequality bound holds despite rounding.
  center[dims] = std::sqrt(max_reduced_distance) * (1 + 1e-9);
  center[dims + 1] = min_weight;
}

size_t PoincareIndex::find_nearest_group(const double* point) const {
  KeyIndexPair nearest{kInfinity<double>, 0};
  for (Index group = 0; group < groups_.bounds.rows(); ++group) {
    nearest = std::min(
        nearest,
        {squared_distance(groups_.bounds.row(group), point, space_.points().cols()), group});
  }
  return nearest.row;
}

void PoincareIndex::search(const MetricSpace& queries, size_t k,
                           const KnnResultHandler& handle_result, ThreadPool& thread_pool) const {
  const bool is_self = is_self_query(queries);
  const std::vector<Index> order =
      is_self ? order_
              : order_by_farthest_pair_splits(queries.poincare_points()->view(), thread_pool);
  const Matrix<double> weighted = queries.make_pairwise_rows(order, thread_pool);
  PerWorker<Reranker> rerankers(thread_pool, space_, queries, k, widen_high_word_key);
  const size_t block_size = std::clamp<size_t>((size_t{1} << 18) / k, 8, kMaxQueries);
  Matrix<DistanceKey> keys(thread_pool.size() * block_size, Reranker::capacity(k));
  Matrix<Index> rows(thread_pool.size() * block_size, Reranker::capacity(k));
  thread_pool.parallel_for_blocks(order.size(), block_size, [&](Range range, size_t worker) {
    CandidateList lists[kMaxQueries];
    for (size_t i = 0; i < range.size(); ++i)
      lists[i] = {keys.row(worker * block_size + i), rows.row(worker * block_size + i), 0,
                  kLargestFiniteKey};
    const size_t middle = (range.begin + range.end) / 2;
    scan_poincare_groups(groups_, slice_rows(weighted.view(), range), &order[range.begin],
                         is_self ? middle / kPanel : find_nearest_group(weighted.row(middle)),
                         lists, rerankers[worker]);
    for (size_t i = 0; i < range.size(); ++i)
      handle_result(rerankers[worker].rerank(lists[i], order[range.begin + i]), worker);
    thread_pool.progress().add_units(range.size());
  });
}

}  // namespace lowdim
