#include "neighbors/common/candidate_list.hpp"

namespace lowdim {

Reranker::Reranker(const MetricSpace& space, const MetricSpace& queries, size_t k,
                   ErrorBoundFunction widen)
    : space_(space),
      queries_(queries),
      k_(k),
      // With many features, a tight limit saves more than frequent pruning costs.
      min_prune_threshold_(k + (space.points().cols() < 256 ? get_headroom(k) : 12 + k / 4)),
      widen_(std::move(widen)),
      query_(space.points().cols()),
      rows_(capacity(k)),
      reduced_(capacity(k)),
      sorted_(capacity(k)) {}

void Reranker::prune_by_keys(CandidateList& list, Index query, size_t slack) {
  if (list.count <= k_ + slack) return;
  list.limit = std::min(list.limit, widen_(find_kth_key_bound(list, k_, slack), query));
  apply_limit(list);
}

void Reranker::prune(CandidateList& list, Index query) {
  prune_by_keys(list, query, k_ / 16 + 1);
  const bool keys_are_distinct = list.count <= k_ + get_headroom(k_) / 2;
  if (list.count + get_headroom(k_) > get_max_size(k_)) prune_by_distances(list, query);
  list.prune_threshold =
      std::min(get_max_size(k_),
               list.count + (keys_are_distinct ? min_prune_threshold_ - k_ : 2 * get_headroom(k_)));
}

void Reranker::prune_by_distances(CandidateList& list, Index query) {
  query_.load(queries_.points(), query, space_.scale());
  const auto keep_up_to = [&](KeyIndexPair last, size_t first) {
    size_t kept_count = first;
    for (size_t i = first; i < list.count; ++i) {
      const KeyIndexPair candidate{reduced_[i], list.rows[i]};
      list.keys[kept_count] = list.keys[i];
      list.rows[kept_count] = candidate.row;
      reduced_[kept_count] = candidate.key;
      kept_count += last < candidate ? 0 : 1;
    }
    list.checked_count = list.count = kept_count;
  };
  const size_t checked_count = std::min(list.checked_count, list.count);
  space_.measure_reduced_distances(query_, list.rows + checked_count, list.count - checked_count,
                                   reduced_.data() + checked_count);
  keep_up_to({list.reduced_limit, std::numeric_limits<Index>::max()}, checked_count);
  if (list.count <= k_ + get_headroom(k_)) return;

  space_.measure_reduced_distances(query_, list.rows, checked_count, reduced_.data());
  sort_by_distance(reduced_.data(), list.rows, list.count, sorted_.data());
  list.reduced_limit = sorted_[k_ - 1].key;
  keep_up_to(sorted_[k_ - 1], 0);
}

size_t Reranker::keep_nearest(size_t count) {
  sort_by_distance(reduced_.data(), rows_.data(), count, sorted_.data());
  const size_t kept_count = std::min(k_, count);
  for (size_t i = 0; i < kept_count; ++i) {
    rows_[i] = sorted_[i].row;
    reduced_[i] = sorted_[i].key;
  }
  return kept_count;
}

KnnResult Reranker::rank_by_keys(const CandidateList& list, Index query, double factor) {
  std::copy_n(list.rows, list.count, rows_.data());
  for (size_t i = 0; i < list.count; ++i) reduced_[i] = factor * list.keys[i];
  return {query, keep_nearest(list.count), rows_.data(), reduced_.data()};
}

KnnResult Reranker::rerank(CandidateList& list, Index query,
                           const std::vector<Index>& extra_indices) {
  prune_by_keys(list, query, 2);
  query_.load(queries_.points(), query, space_.scale());
  std::copy_n(list.rows, list.count, rows_.data());
  space_.measure_reduced_distances(query_, list.rows, list.count, reduced_.data());
  size_t sorted_count = keep_nearest(list.count);
  size_t count = sorted_count;
  for (size_t first = 0; first < extra_indices.size(); first += kPanel) {
    const size_t batch_size = std::min(kPanel, extra_indices.size() - first);
    double reduced[kPanel];
    space_.measure_reduced_distances(query_, &extra_indices[first], batch_size, reduced);
    const double limit =
        sorted_count < k_ ? std::numeric_limits<double>::infinity() : reduced_[k_ - 1];
    for (size_t i = 0; i < batch_size; ++i) {
      rows_[count] = extra_indices[first + i];
      reduced_[count] = reduced[i];
      count += reduced[i] <= limit ? 1 : 0;
    }
    if (count > k_ + get_headroom(k_)) sorted_count = count = keep_nearest(count);
  }
  if (count > sorted_count) sorted_count = keep_nearest(count);
  return {query, sorted_count, rows_.data(), reduced_.data()};
}

}  // namespace lowdim
