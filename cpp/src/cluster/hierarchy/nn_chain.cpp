#include "cluster/hierarchy/nn_chain.hpp"

#include <utility>

namespace lowdim {
namespace {

class NearestNeighborChains {
 public:
  explicit NearestNeighborChains(std::vector<ClusterNeighbor> nearest)
      : nearest_(std::move(nearest)),
        states_(nearest_.size(), State::stale),
        reverse_neighbors_(nearest_.size()),
        heights_(nearest_.size()),
        requeue_counts_(nearest_.size()),
        visit_rounds_(nearest_.size()) {
    for (Index slot = 0; slot < nearest_.size(); ++slot) {
      if (nearest_[slot].slot == ClusterNeighbor::kNone) {
        request_search(slot);
      } else {
        searched_.push_back(slot);
      }
    }
  }

  std::vector<Merge> run_round(LinkageBackend& clusters) {
    std::sort(requested_.begin(), requested_.end());
    clusters.search(requested_, nearest_);
    searched_.insert(searched_.end(), requested_.begin(), requested_.end());
    requested_.clear();
    for (const Index slot : searched_) {
      states_[slot] = State::fresh;
      reverse_neighbors_[nearest_[slot].slot].push_back(slot);
    }

    std::vector<Merge> merges;
    for (const Index slot : searched_) {
      try_merge(slot, merges);
      for (const Index reverse_neighbor : reverse_neighbors_[slot])
        try_merge(reverse_neighbor, merges);
    }
    clusters.merge(merges);

    std::vector<Index> stale_clusters;
    for (const Merge& merge : merges) {
      for (const Index child : {merge.first, merge.second}) {
        for (const Index reverse_neighbor : std::exchange(reverse_neighbors_[child], {})) {
          if (!points_to(reverse_neighbor, child)) continue;
          states_[reverse_neighbor] = State::stale;
          stale_clusters.push_back(reverse_neighbor);
        }
      }
    }
    for (const Merge& merge : merges) {
      request_search(merge.first);
      requeue_counts_[merge.first] = 0;
    }
    for (const Index stale_slot : stale_clusters) requeue(stale_slot);
    ++round_count_;
    for (const Index slot : std::exchange(searched_, {})) extend_chain(slot);
    return merges;
  }

 private:
  enum class State : char { stale, requested, fresh, merged };

  bool points_to(Index slot, Index target) const {
    return states_[slot] == State::fresh && nearest_[slot].slot == target;
  }

  void request_search(Index slot) {
    states_[slot] = State::requested;
    requested_.push_back(slot);
  }

  /// Keeps many chains active. The limit is for chains that end at a growing cluster, which would
  /// otherwise search again after each of its merges.
  void requeue(Index stale_slot) {
    constexpr size_t kMaxRequeues = 3;
    const auto& predecessors = reverse_neighbors_[stale_slot];
    const auto is_blocked = [&](Index slot) { return points_to(slot, stale_slot); };
    if (std::any_of(predecessors.begin(), predecessors.end(), is_blocked) &&
        requeue_counts_[stale_slot]++ < kMaxRequeues)
      request_search(stale_slot);
  }

  void extend_chain(Index slot) {
    while (states_[slot] == State::fresh &&
           std::exchange(visit_rounds_[slot], round_count_) != round_count_) {
      slot = nearest_[slot].slot;
      if (states_[slot] == State::stale) request_search(slot);
    }
  }

  /// Merges a cluster with its nearest neighbor if that has no closer one, so ties cannot cause a
  /// cycle.
  void try_merge(Index slot, std::vector<Merge>& merges) {
    if (states_[slot] != State::fresh) return;
    const auto [other, distance] = nearest_[slot];
    if (states_[other] != State::fresh || nearest_[other].distance < distance) return;
    states_[slot] = states_[other] = State::merged;
    // Keeps the heights monotonic despite rounding.
    const Merge merge{std::min(slot, other), std::max(slot, other),
                      std::max({distance, heights_[slot], heights_[other]})};
    heights_[merge.first] = merge.height;
    merges.push_back(merge);
  }

  std::vector<ClusterNeighbor> nearest_;
  std::vector<State> states_;
  /// For each cluster, those that have had it as their nearest neighbor. Entries may be stale.
  std::vector<std::vector<Index>> reverse_neighbors_;
  std::vector<double> heights_;
  std::vector<size_t> requeue_counts_;
  /// The last round in which `extend_chain` visited each cluster.
  std::vector<size_t> visit_rounds_;
  size_t round_count_ = 0;
  std::vector<Index> requested_;
  std::vector<Index> searched_;
};

}  // namespace

std::vector<Merge> merge_reciprocal_pairs(LinkageBackend& clusters,
                                          std::vector<ClusterNeighbor> nearest,
                                          ThreadPool& thread_pool) {
  const size_t cluster_count = nearest.size();
  NearestNeighborChains chains(std::move(nearest));
  std::vector<Merge> merges;
  while (merges.size() + 1 < cluster_count && !clusters.should_switch_to_matrix()) {
    const std::vector<Merge> round_merges = chains.run_round(clusters);
    merges.insert(merges.end(), round_merges.begin(), round_merges.end());
    thread_pool.progress().add_units(round_merges.size());
    thread_pool.progress().poll();
  }
  return merges;
}

}  // namespace lowdim
