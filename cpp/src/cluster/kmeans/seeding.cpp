#include "cluster/kmeans/seeding.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "distance/ordering.hpp"

namespace lowdim {
namespace {

/// Inverse CDF lookup: subtracts each `mass(i)` from `target` in turn, and returns the first i
/// whose mass exceeds the remainder, or else the last i with positive mass.
template <class Mass>
size_t find_by_cumulative_mass(double& target, size_t count, const Mass& mass) {
  size_t chosen = 0;
  for (size_t i = 0; i < count; ++i) {
    const double item_mass = mass(i);
    if (item_mass > 0) chosen = i;
    if (target < item_mass) break;
    target -= item_mass;
  }
  return chosen;
}

/// Sets `squared` to its elementwise minimum with `closest`, and returns its weighted sum.
template <class T>
T clamp_and_sum(T* squared, const T* closest, const T* weights, size_t count) {
  T sum = 0;
#pragma omp simd simdlen(16) reduction(+ : sum)
  for (size_t i = 0; i < count; ++i) {
    squared[i] = closest[i] < squared[i] ? closest[i] : squared[i];
    sum += squared[i] * weights[i];
  }
  return sum;
}

}  // namespace

template <class T>
std::vector<Index> draw_seeds(CandidateDistances<T>& distances, const std::vector<double>& weights,
                              size_t count, double min_potential, Random random,
                              ThreadPool& thread_pool) {
  constexpr size_t kBlockSize = 512;
  const size_t n = weights.size();
  const size_t block_count = ceil_div(n, kBlockSize);
  // A tile scores 8 candidates at the same cost as fewer.
  const size_t trial_count = std::max<size_t>(8, static_cast<size_t>(2 + std::log(count)));
  const std::vector<T> weight(weights.begin(), weights.end());
  const auto get_block_size = [&](size_t block) {
    return std::min(n, (block + 1) * kBlockSize) - block * kBlockSize;
  };

  // Each trial's squared distances, by block. Double-buffered: the best trial's are read while the
  // next trials' are written.
  Matrix<T> squared =
      make_filled_matrix(block_count, trial_count * kBlockSize, std::numeric_limits<T>::max());
  Matrix<T> next(block_count, trial_count * kBlockSize);
  Matrix<double> sums(trial_count, block_count);
  size_t best_trial = 0;
  const auto closest = [&](size_t block) {
    return squared.row(block) + best_trial * get_block_size(block);
  };

  std::vector<Index> chosen;
  double target = random.uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<Index> candidate_indices = {static_cast<Index>(
      find_by_cumulative_mass(target, n, [&](size_t row) { return weights[row]; }))};
  thread_pool.progress().begin_stage("initializing centers", count);
  for (;;) {
    distances.set_candidates(candidate_indices);
    thread_pool.parallel_for_blocks(n, kBlockSize, [&](Range range, size_t) {
      const size_t block = range.begin / kBlockSize;
      distances.write_squared_distances(range, next.row(block));
      for (size_t t = 0; t < candidate_indices.size(); ++t) {
        sums.row(t)[block] = clamp_and_sum(next.row(block) + t * range.size(), closest(block),
                                           &weight[range.begin], range.size());
      }
    });
    std::swap(squared, next);
    std::vector<double> potentials(candidate_indices.size());
    for (size_t t = 0; t < candidate_indices.size(); ++t)
      potentials[t] = std::accumulate(sums.row(t), sums.row(t + 1), 0.0);
    best_trial = std::min_element(potentials.begin(), potentials.end()) - potentials.begin();
    chosen.push_back(candidate_indices[best_trial]);
    thread_pool.progress().add_units(1);
    if (chosen.size() == count || potentials[best_trial] < min_potential) return chosen;

    candidate_indices.resize(trial_count);
    for (Index& row : candidate_indices) {
      target = random.uniform() * potentials[best_trial];
      const size_t block = find_by_cumulative_mass(
          target, block_count, [&](size_t b) { return sums.row(best_trial)[b]; });
      const T* nearest = closest(block);
      row = block * kBlockSize +
            find_by_cumulative_mass(target, get_block_size(block), [&](size_t i) {
              return nearest[i] * weight[block * kBlockSize + i];
            });
    }
  }
}

template std::vector<Index> draw_seeds(CandidateDistances<float>&, const std::vector<double>&,
                                       size_t, double, Random, ThreadPool&);
template std::vector<Index> draw_seeds(CandidateDistances<double>&, const std::vector<double>&,
                                       size_t, double, Random, ThreadPool&);

std::vector<Index> seed_randomly(const std::vector<double>& weights, size_t count, Random& random) {
  // Weighted sampling by the smallest exponential keys (Efraimidis and Spirakis, 2006).
  std::vector<KeyIndexPair> keys(weights.size());
  for (Index row = 0; row < keys.size(); ++row)
    keys[row] = {-std::log(random.uniform()) / weights[row], row};
  std::partial_sort(keys.data(), keys.data() + count, keys.data() + keys.size());
  std::vector<Index> chosen(count);
  for (size_t i = 0; i < count; ++i) chosen[i] = keys[i].row;
  return chosen;
}

}  // namespace lowdim
