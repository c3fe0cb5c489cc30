#pragma once

#include <mutex>

#include "neighbors/index/factory.hpp"

namespace lowdim {

/// Answers queries by linear scan until their total cost reaches that of building an index, and
/// then builds one. The results are identical either way. Thread-safe.
class LazyIndex {
 public:
  /// `space` must outlive it. An index that `parameters` requests explicitly is built
  /// immediately.
  LazyIndex(const MetricSpace& space, const SearchParameters& parameters, ThreadPool& thread_pool);

  const MetricSpace& space() const { return space_; }
  bool is_built() const { return index_ != nullptr; }
  const KnnIndex& get_or_build(ThreadPool& thread_pool) const;

  /// Like `KnnIndex::search`, but begins its own progress stages.
  void search(const MetricSpace& queries, size_t k, const KnnResultHandler& handle_result,
              ThreadPool& thread_pool) const;

 private:
  const MetricSpace& space_;
  SearchParameters parameters_;
  /// The exact index that replaces an approximate one for too few queries to calibrate it.
  std::unique_ptr<LazyIndex> small_batch_index_;
  mutable std::atomic<size_t> scanned_queries_ = 0;
  mutable std::timed_mutex build_mutex_;
  mutable std::unique_ptr<KnnIndex> owned_index_;
  mutable std::atomic<const KnnIndex*> index_ = nullptr;
};

}  // namespace lowdim
