#include "neighbors/index/deduplicated_index.hpp"

#include "base/random.hpp"

namespace lowdim {

bool has_many_duplicates(Points x, ThreadPool& thread_pool) {
  const size_t subsample_size =
      std::min(x.rows() / 16, static_cast<size_t>(4 * std::sqrt(x.rows())));
  if (subsample_size < 16) return false;
  const OwnedPoints subsample(x, draw_stratified_indices(subsample_size, x.rows()), thread_pool);
  const DuplicateGroups duplicates(subsample.points(), thread_pool);
  double pair_count = 0;
  for (size_t group = 0; group < duplicates.size(); ++group) {
    const auto size = static_cast<double>(duplicates.members[group].size());
    pair_count += size * (size - 1);
  }
  // A pair of duplicates is in the subsample with probability (subsample_size / n)².
  const double duplicates_per_sample = pair_count * static_cast<double>(x.rows()) /
                                       static_cast<double>(subsample_size * subsample_size);
  return duplicates_per_sample > 30;
}

DeduplicatedIndex::DeduplicatedIndex(const MetricSpace& space, const SearchParameters& parameters,
                                     ThreadPool& thread_pool)
    : KnnIndex(space),
      duplicates_(space.points(), thread_pool),
      unique_samples_(space, duplicates_.first_rows, thread_pool),
      index_(make_plain_knn_index(unique_samples_.space(), parameters, thread_pool)),
      order_(duplicates_.expand_groups(index_->locality_order())) {}

void DeduplicatedIndex::expand_result(KnnResult groups, size_t k,
                                      std::vector<KeyIndexPair>& nearest) const {
  nearest.clear();
  for (size_t i = 0; i < groups.count &&
                     (nearest.size() < k || groups.reduced_distances[i] == nearest.back().key);
       ++i) {
    const Span<const Index> members = duplicates_.members[groups.indices[i]];
    for (size_t member = 0; member < std::min(members.size(), k); ++member)
      nearest.push_back({groups.reduced_distances[i], members[member]});
  }
  // Groups at the same distance interleave.
  if (!std::is_sorted(nearest.begin(), nearest.end())) std::sort(nearest.begin(), nearest.end());
}

void DeduplicatedIndex::search(const MetricSpace& queries, size_t k,
                               const KnnResultHandler& handle_result,
                               ThreadPool& thread_pool) const {
  const bool is_self = is_self_query(queries);
  PerWorker<std::vector<KeyIndexPair>> nearest(thread_pool);
  Matrix<Index> indices(thread_pool.size(), k);
  Matrix<double> reduced_distances(thread_pool.size(), k);
  const KnnResultHandler forward_result = [&](KnnResult groups, size_t worker) {
    expand_result(groups, k, nearest[worker]);
    const Span<const Index> query_indices =
        is_self ? duplicates_.members[groups.query]
                : Span<const Index>{&groups.query, &groups.query + 1};
    for (const Index query : query_indices) {
      for (size_t i = 0; i < k; ++i) {
        indices.row(worker)[i] = nearest[worker][i].row;
        reduced_distances.row(worker)[i] = nearest[worker][i].key;
      }
      handle_result({query, k, indices.row(worker), reduced_distances.row(worker)}, worker);
    }
    thread_pool.progress().add_units(query_indices.size() - 1);
  };
  index_->search(is_self ? unique_samples_.space() : queries, std::min(k, duplicates_.size()),
                 forward_result, thread_pool);
}

}  // namespace lowdim
