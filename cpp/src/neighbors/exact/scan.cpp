#include "neighbors/exact/scan.hpp"

#include <hwy/base.h>

#include "matrix/float32_transform.hpp"

namespace lowdim {
namespace {

/// The queries, converted by the indexed samples' `Float32Transform`.
struct Float32Queries {
  Float32Queries(const MetricSpace& space, const MetricSpace& queries, ThreadPool& thread_pool)
      : transform(space.points(), space.scale(), std::max(space.max_abs(), queries.max_abs())),
        lengths(queries.points().rows()) {
    Matrix<float> values(lengths.size(), space.points().cols());
    for (size_t q = 0; q < lengths.size(); ++q)
      lengths[q] = transform.load(queries.points(), q, space.scale(), space.norm(), values.row(q));
    panels = pack_rows(values.view(), thread_pool);
  }

  Float32Transform transform;
  std::vector<float> lengths;
  Panels<float> panels;
};

/// One worker's candidate lists: one per query, over the samples that this worker has scanned.
class Scanner {
 public:
  Scanner(const MetricSpace& space, const MetricSpace& queries, const Float32Queries& float_queries,
          size_t k, size_t block_size)
      : space_(space),
        float_queries_(float_queries),
        reranker_(space, queries, k,
                  [this](DistanceKey key, Index query) { return widen(key, query); }),
        lists_(float_queries.lengths.size(), Reranker::capacity(k)),
        limits_(float_queries.panels.count() * kPanel, -1),
        values_(block_size, space.points().cols()),
        active_(make_filled_matrix<Index>(block_size + kMaxLanes, 1, 0)),
        keys_(make_filled_matrix<DistanceKey>(block_size + kMaxLanes, kPanel, 0)) {
    for (size_t q = 0; q < float_queries.lengths.size(); ++q) {
      limits_[q] = hwy::BitCastScalar<DistanceKey>(std::numeric_limits<float>::infinity());
      lists_.reset(q, limits_[q]);
    }
  }

  void scan(Range rows) {
    for (size_t i = 0; i < rows.size(); ++i)
      float_queries_.transform.load(space_.points(), rows.begin + i, space_.scale(), Norm::l2,
                                    values_.row(i));
    for (size_t first = 0; first < lists_.size(); first += kPanel) {
      const size_t active_count =
          scan_panel(space_.norm(), slice_rows(values_.view(), {0, rows.size()}),
                     float_queries_.panels.panel(first / kPanel), &limits_[first], active_.data(),
                     keys_.data());
      for (size_t i = 0; i < active_count; ++i) {
        for (size_t lane = 0; lane < kPanel; ++lane) {
          if (keys_.row(i)[lane] <= limits_[first + lane])
            add(first + lane, keys_.row(i)[lane], rows.begin + active_[i]);
        }
      }
    }
  }

  const CandidateList& list(Index query) const { return lists_[query]; }

  /// Returns the k nearest of `candidates`.
  KnnResult select_nearest(Index query, const std::vector<Index>& candidates) {
    CandidateList empty{};
    return reranker_.rerank(empty, query, candidates);
  }

 private:
  void add(Index query, DistanceKey key, Index row) {
    CandidateList& list = lists_[query];
    if (reranker_.append(list, query, row, key)) limits_[query] = list.limit;
  }

  /// A sample's rounding error is at most the query's plus a fraction of their distance.
  DistanceKey widen(DistanceKey key, Index query) const {
    const double relative_error = Float32Transform::get_sum_error_bound(values_.cols()) + 0x1p-22;
    const double length =
        space_.to_length(hwy::BitCastScalar<float>(key)) * (1 + 3 * relative_error) +
        6 * Float32Transform::rounding(float_queries_.lengths[query]);
    return hwy::BitCastScalar<DistanceKey>(static_cast<float>(space_.to_reduced(length)));
  }

  const MetricSpace& space_;
  const Float32Queries& float_queries_;
  Reranker reranker_;
  CandidateLists lists_;
  /// Each list's limit. Unused lanes hold -1, which excludes every sample.
  std::vector<DistanceKey> limits_;
  Matrix<float> values_;
  Matrix<Index> active_;
  Matrix<DistanceKey> keys_;
};

}  // namespace

void scan_rows(const MetricSpace& space, const MetricSpace& queries, size_t k,
               const KnnResultHandler& handle_result, ThreadPool& thread_pool) {
  const size_t n = space.points().rows();
  const size_t block_size = space.points().cols() > 256 ? 32 : 128;
  const size_t block_count = ceil_div(n, block_size);
  const Float32Queries float_queries(space, queries, thread_pool);
  std::vector<std::optional<Scanner>> scanners(thread_pool.size());
  for (auto& scanner : scanners) scanner.emplace(space, queries, float_queries, k, block_size);
  thread_pool.progress().begin_stage("searching neighbors", block_count);
  thread_pool.parallel_for(block_count, [&](size_t task_index, size_t worker) {
    // In sorted input every sample could be the nearest so far, so the blocks are permuted. Any
    // prime multiplier above `block_count` gives a permutation.
    const size_t first = task_index * std::uint64_t{2654435761} % block_count * block_size;
    scanners[worker]->scan({first, std::min(n, first + block_size)});
    thread_pool.progress().add_units(1);
  });
  thread_pool.parallel_for(float_queries.lengths.size(), [&](size_t query, size_t worker) {
    std::vector<Index> rows;
    for (const auto& scanner : scanners) {
      const CandidateList& list = scanner->list(query);
      rows.insert(rows.end(), list.rows, list.rows + list.count);
    }
    handle_result(scanners[worker]->select_nearest(query, rows), worker);
  });
}

}  // namespace lowdim
