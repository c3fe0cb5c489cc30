#pragma once

#include "base/random.hpp"
#include "base/thread_pool.hpp"

namespace lowdim {

/// The squared distances from a few candidate samples to all samples, in precision `T`.
template <class T>
class CandidateDistances {
 public:
  virtual ~CandidateDistances() = default;
  /// There are at most 32 candidates.
  virtual void set_candidates(const std::vector<Index>& rows) = 0;
  /// Writes a row of `out` for each candidate. `rows` starts at a panel boundary. Thread-safe.
  virtual void write_squared_distances(Range rows, T* out) const = 0;
};

/// Greedy k-means++ (Arthur and Vassilvitskii, 2007): each center is the best of several candidates
/// drawn in proportion to weight times squared distance. One pass over the samples scores all
/// candidates. Returns fewer than `count` seeds if the potential, Σ weight * distance², falls below
/// `min_potential`.
template <class T>
std::vector<Index> draw_seeds(CandidateDistances<T>& distances, const std::vector<double>& weights,
                              size_t count, double min_potential, Random random,
                              ThreadPool& thread_pool);

/// Draws `count` sample indices in proportion to `weights`, without replacement.
std::vector<Index> seed_randomly(const std::vector<double>& weights, size_t count, Random& random);

}  // namespace lowdim
