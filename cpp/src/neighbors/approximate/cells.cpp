#include "neighbors/approximate/cells.hpp"

#include "base/random.hpp"

namespace lowdim {
namespace {

/// Ranking costs O(cells) per query and scanning O(n / cells), so the count grows as √n.
size_t choose_cell_count(size_t sample_count) {
  return std::clamp<size_t>(static_cast<size_t>(2 * std::sqrt(sample_count)), 1,
                            ceil_div(sample_count, 2 * kPanel));
}

/// More columns hardly improve the ranking.
size_t choose_pair_count(const Codes& codes, Norm norm) {
  const std::vector<double> dispersion = compute_cumulative_dispersion(codes, norm);
  const size_t count = std::clamp<size_t>(32, count_leading_pairs(dispersion, 0.65),
                                          count_leading_pairs(dispersion, 0.8));
  return std::min(dispersion.size(), std::max<size_t>(count, 8));
}

}  // namespace

Centroids::Centroids(const Codes& codes, Norm norm, ThreadPool& thread_pool)
    : size_(choose_cell_count(codes.encoded_indices.size())),
      values_(size_, 2 * choose_pair_count(codes, norm)),
      panels_(norm, {{0, values_.cols() / 2}}, size_) {
  // The initial cells are the leaves of a 2-means tree, so that nearby cells have nearby indices.
  const std::vector<Index> order =
      order_by_two_means(codes.values.view(), std::min(values_.cols(), kMaxLeadingCols),
                         draw_subsample(codes.encoded_indices, size_ * kPanel), thread_pool);
  Csr<Index> leaves{{}, Matrix<Index>(order.size())};
  std::copy(order.begin(), order.end(), leaves.entries.data());
  for (size_t first = 0; first < order.size(); first += kPanel)
    leaves.rows.push_back({first, std::min(order.size(), first + kPanel)});
  update(codes.values.view(), leaves, thread_pool);
  // A second iteration of Lloyd's algorithm would cost more than it saves.
  const std::vector<Index> subsample = draw_subsample(codes.encoded_indices, 96 * size_);
  update(codes.values.view(), assign(codes.values.view(), subsample, thread_pool), thread_pool);
}

void Centroids::update(MatrixView<std::int16_t> codes, const Csr<Index>& members,
                       ThreadPool& thread_pool) {
  const std::vector<Index> cells = make_index_range(size_);
  thread_pool.parallel_for_blocks(size_, kPanel, [&](Range range, size_t) {
    for (size_t cell = range.begin; cell < range.end; ++cell) {
      if (members[cell].size() == 0) continue;
      compute_mean_code(codes, members[cell].begin(), members[cell].size(), values_.cols(),
                        values_.row(cell));
    }
    panels_.pack(range.begin / kPanel, values_.view(), &cells[range.begin], range.size());
  });
}

Csr<Index> Centroids::assign(MatrixView<std::int16_t> codes, const std::vector<Index>& rows,
                             ThreadPool& thread_pool) const {
  std::vector<Index> cells(rows.size());
  PerWorker<CellRanker> rankers(thread_pool, *this);
  thread_pool.parallel_for_blocks(rows.size(), 256, [&](Range range, size_t worker) {
    rankers[worker].for_each_query(
        range.size(), [&](size_t i) { return codes.row(rows[range.begin + i]); },
        [&](size_t i, const DistanceKey* keys) {
          cells[range.begin + i] = rankers[worker].select_nearest(keys, 1).rows[0];
        });
  });
  return transpose<Index>(
      {rows.size(), size_, rows.size()},
      [&](Index i, const auto& emit) { emit(cells[i], rows[i]); }, thread_pool);
}

CellRanker::CellRanker(const Centroids& centroids)
    : centroids_(centroids),
      keys_(kBatchSize, round_up(centroids.size(), kPanel)),
      selected_keys_(keys_.cols() + kMaxLanes),
      selected_cells_(keys_.cols() + kMaxLanes) {}

const CandidateList& CellRanker::select_nearest(const DistanceKey* keys, size_t count,
                                                DistanceKey max_key) {
  selected_ = {selected_keys_.data(), selected_cells_.data(), 0, max_key};
  select_smallest_keys(keys, keys_.cols(), std::min(count, centroids_.size()), selected_);
  return selected_;
}

}  // namespace lowdim
