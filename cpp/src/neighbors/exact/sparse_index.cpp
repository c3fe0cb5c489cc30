#include "neighbors/exact/sparse_index.hpp"

#include <hwy/base.h>

namespace lowdim {
namespace {

constexpr Index kRare = std::numeric_limits<Index>::max();
/// A column is frequent if one in this many samples stores it. A dense row is then faster.
constexpr size_t kMaxSamplesPerEntry = 12;
/// The queries of a batch share each tile while it is in cache, and have sums for a band of
/// samples.
constexpr size_t kBatchSize = 32;
constexpr size_t kBandSize = 32 * kSparseTileSize;
/// The float32 values are scaled to below 2⁴¹, so this bounds the error from underflow.
constexpr double kUnderflowError = 0x1p-60;

}  // namespace

/// Collects one query's candidates. With r the relative error of the float32 sum, a sample's score
/// is q·s - (1 - r) |s|² / 2, and (1 - r) |q|² - 2 score is a lower bound on its squared distance.
class SparseIndex::QueryFilter {
 public:
  QueryFilter(const SparseIndex& index, const Table& queries, Index row, size_t k)
      : index_(index), upper_bounds_(k), max_candidate_count_(16 * k + index.samples_.size() / 8) {
    ScaledSparseRows query;
    index.samples_.append_row(queries, row, query, false);
    norm_ = query.norms[0] * index.factor_ * index.factor_;
    relative_error_ = 0x1p-22 * static_cast<double>(query.values.size() + 8);
    // Such a query would overflow float32, or tie with most samples.
    is_abandoned_ = norm_ > 0x1p120 || query.values.empty();
    if (is_abandoned_) return;
    for (size_t i = 0; i < query.values.size(); ++i) {
      const auto value = static_cast<float>(query.values[i] * index.factor_);
      if (const Index tile_row = index.tile_rows_[query.columns[i]]; tile_row != kRare) {
        tile_entries_.push_back({tile_row, value});
      } else {
        rare_columns_.push_back({index.postings_[query.columns[i]], value});
      }
    }
    tile_entries_.push_back({0, static_cast<float>(relative_error_ - 1)});
  }

  /// Whether the query needs the float64 distances to all samples.
  bool is_abandoned() const { return is_abandoned_; }

  /// Adds the rare columns' products with the samples of `band`. Bands must be consecutive.
  void add_rare_columns(Range band, float* sums) {
    if (is_abandoned_) return;
    for (auto& [postings, value] : rare_columns_) {
      const SparseEntry* entry = postings.first;
      const float factor = value;
      for (; entry != postings.last && entry->index < band.end; ++entry)
        sums[entry->index - band.begin] += factor * entry->value;
      postings.first = entry;
    }
  }

  void scan_tile(size_t first, float* sums) {
    if (is_abandoned_) return;
    const float* tile = index_.tiles_.row(first / kSparseTileSize);
    float scores[kSparseTileSize];
    const Span<const SparseEntry> entries{tile_entries_.data(),
                                          tile_entries_.data() + tile_entries_.size()};
    std::uint64_t mask = filter_sparse_tile(tile, entries, threshold_, sums, scores);
    if (mask == 0) return;
    const double base = (1 - relative_error_) * norm_ - kUnderflowError;
    for (; mask != 0; mask &= mask - 1) {
      const size_t lane = hwy::Num0BitsBelowLS1Bit_Nonzero64(mask);
      const auto sample = static_cast<Index>(first + lane);
      if (sample >= index_.samples_.size()) break;
      const double lower_bound = base - 2.0 * scores[lane];
      const double error = relative_error_ * (norm_ + 2.0 * tile[lane]) + kUnderflowError;
      candidates_.push_back({lower_bound, sample});
      upper_bounds_.push({lower_bound + 2 * error, sample});
    }
    threshold_ = static_cast<float>((base - upper_bounds_.limit()) / 2);
    is_abandoned_ = candidates_.size() > max_candidate_count_;
  }

  /// The samples that can be among the k nearest.
  std::vector<Index> select_candidates() {
    const KnnResult nearest = upper_bounds_.pop_sorted(0);
    std::vector<Index> samples;
    for (const auto [lower_bound, sample] : candidates_) {
      if (lower_bound <= nearest.reduced_distances[nearest.count - 1]) samples.push_back(sample);
    }
    return samples;
  }

 private:
  const SparseIndex& index_;
  TopKSelector upper_bounds_;
  size_t max_candidate_count_;
  double norm_ = 0;
  /// Twice the bound on the rounding error, which also covers that of `threshold_`.
  double relative_error_ = 0;
  float threshold_ = -std::numeric_limits<float>::infinity();
  bool is_abandoned_ = false;
  std::vector<SparseEntry> tile_entries_;
  /// The postings that remain for each rare column, and the query's value.
  std::vector<std::pair<Span<const SparseEntry>, float>> rare_columns_;
  std::vector<KeyIndexPair> candidates_;
};

SparseIndex::SparseIndex(const MetricInput& input, const std::vector<Index>& rows,
                         ThreadPool& thread_pool)
    : PairwiseIndex(std::make_unique<TermDistances>(input, rows, thread_pool)),
      samples_(static_cast<const TermDistances&>(distances())),
      factor_(input.metric() == Metric::cosine ? 0x1p40 : 0x1p-360),
      tile_rows_(samples_.column_count()) {
  const ScaledSparseRows& x = samples_.samples();
  for (const Index column : x.columns) ++tile_rows_[column];
  size_t rare_entry_count = 0;
  Index tile_height = 1;
  for (Index& entry_count : tile_rows_) {
    const bool is_rare = entry_count * kMaxSamplesPerEntry < std::max(x.size(), kSparseTileSize);
    rare_entry_count += is_rare ? entry_count : 0;
    entry_count = is_rare ? kRare : tile_height++;
  }
  const auto for_each_rare_entry = [&](Index row, const auto& emit) {
    for (size_t entry = x.starts[row]; entry < x.starts[row + 1]; ++entry) {
      if (tile_rows_[x.columns[entry]] == kRare)
        emit(x.columns[entry], SparseEntry{row, static_cast<float>(x.values[entry] * factor_)});
    }
  };
  postings_ = transpose<SparseEntry>({x.size(), tile_rows_.size(), rare_entry_count},
                                     for_each_rare_entry, thread_pool);
  tiles_ = Matrix<float>(ceil_div(x.size(), kSparseTileSize), tile_height * kSparseTileSize);
  thread_pool.parallel_for_blocks(x.size(), kSparseTileSize, [&](Range range, size_t) {
    float* lane = tiles_.row(range.begin / kSparseTileSize);
    std::fill_n(lane, tiles_.cols(), 0.0F);
    for (size_t row = range.begin; row < range.end; ++row, ++lane) {
      lane[0] = static_cast<float>(x.norms[row] * factor_ * factor_ / 2);
      for (size_t entry = x.starts[row]; entry < x.starts[row + 1]; ++entry) {
        if (const Index tile_row = tile_rows_[x.columns[entry]]; tile_row != kRare)
          lane[tile_row * kSparseTileSize] = static_cast<float>(x.values[entry] * factor_);
      }
    }
  });
}

void SparseIndex::search(const MetricInput& queries, const std::vector<Index>& query_rows, size_t k,
                         const KnnResultHandler& handle_result, ThreadPool& thread_pool) const {
  const size_t n = samples_.size();
  if (8 * k > n) return PairwiseIndex::search(queries, query_rows, k, handle_result, thread_pool);
  PerWorker<DistanceWorkspace> workspaces(thread_pool);
  std::vector<std::uint8_t> is_abandoned(query_rows.size());
  thread_pool.parallel_for_blocks(query_rows.size(), kBatchSize, [&](Range range, size_t worker) {
    std::vector<QueryFilter> filters;
    filters.reserve(range.size());
    for (size_t query = range.begin; query < range.end; ++query)
      filters.emplace_back(*this, queries.table(), query_rows[query], k);
    // The padding prevents cache set conflicts between the queries.
    Matrix<float> sums = make_filled_matrix(range.size(), kBandSize + kSparseTileSize, 0.0F);
    for (size_t first = 0; first < n; first += kBandSize) {
      const Range band{first, std::min(n, first + kBandSize)};
      for (size_t i = 0; i < range.size(); ++i) filters[i].add_rare_columns(band, sums.row(i));
      for (size_t offset = 0; offset < band.size(); offset += kSparseTileSize) {
        const size_t next_tile =
            std::min((first + offset) / kSparseTileSize + 1, tiles_.rows() - 1);
        for (size_t i = 0; i < range.size(); ++i) {
          prefetch_row_part(tiles_, next_tile, i, kBatchSize);
          filters[i].scan_tile(first + offset, sums.row(i) + offset);
        }
      }
    }
    TopKSelector selector(k);
    for (size_t query = range.begin; query < range.end; ++query) {
      QueryFilter& filter = filters[query - range.begin];
      is_abandoned[query] = filter.is_abandoned() ? 1 : 0;
      if (filter.is_abandoned()) continue;
      const std::vector<Index> candidates = filter.select_candidates();
      std::vector<double> reduced(candidates.size());
      const Span<const Index> row{&query_rows[query], &query_rows[query] + 1};
      samples_.compute_reduced({queries, row, to_span(candidates), reduced.data(), 0},
                               workspaces[worker]);
      for (size_t i = 0; i < candidates.size(); ++i) selector.push({reduced[i], candidates[i]});
      handle_result(selector.pop_sorted(query), worker);
      thread_pool.progress().add_units(1);
    }
  });

  std::vector<Index> abandoned_queries;
  std::vector<Index> abandoned_rows;
  for (Index query = 0; query < query_rows.size(); ++query) {
    if (is_abandoned[query] == 0) continue;
    abandoned_queries.push_back(query);
    abandoned_rows.push_back(query_rows[query]);
  }
  const KnnResultHandler forward_result = [&](KnnResult result, size_t worker) {
    result.query = abandoned_queries[result.query];
    handle_result(result, worker);
  };
  if (!abandoned_rows.empty())
    PairwiseIndex::search(queries, abandoned_rows, k, forward_result, thread_pool);
}

}  // namespace lowdim
