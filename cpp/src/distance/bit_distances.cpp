#include "distance/bit_distances.hpp"

#include "matrix/duplicates.hpp"

namespace lowdim {
namespace {

/// Sets the bits of the columns whose value `is_selected`, clears the rest, and returns their
/// count.
template <class Predicate>
Index pack_row(const Table& x, size_t row, const Predicate& is_selected,
               Span<std::uint64_t> words) {
  std::fill(words.begin(), words.end(), 0);
  Index count = 0;
  for_each_entry(x, row, [&](size_t column, double value) {
    if (!is_selected(value)) return;
    words[column / 64] |= std::uint64_t{1} << column % 64;
    ++count;
  });
  return count;
}

constexpr auto kIsNonzero = [](double value) { return value != 0; };

}  // namespace

bool is_binary(const MetricInput& input, ThreadPool& thread_pool) {
  if (input.metric() != Metric::hamming) return input.metric() == Metric::jaccard;
  return input.max_abs() <= 1 && get_values(input.table()).visit([&](auto view) {
    return thread_pool.parallel_sum(view.rows * view.cols, 1 << 16, [&](Range range, size_t) {
      return static_cast<double>(
          std::count_if(view.data + range.begin, view.data + range.end,
                        [](auto value) { return (value != 0) != (value == 1); }));
    }) == 0;
  });
}

bool should_pack_bits(const MetricInput& input, ThreadPool& thread_pool) {
  constexpr size_t kMaxBitsPerStoredValue = 256;
  const Points values = get_values(input.table());
  return input.size() * get_column_count(input.table()) <=
             kMaxBitsPerStoredValue * values.rows() * values.cols() &&
         is_binary(input, thread_pool);
}

BitDistances::BitDistances(const MetricInput& input, const std::vector<Index>& rows,
                           ThreadPool& thread_pool)
    : PairwiseDistances(rows.size()),
      is_jaccard_(input.metric() == Metric::jaccard),
      feature_count_(get_column_count(input.table())),
      bits_(rows.size(), round_up(ceil_div(feature_count_, 64), kLineWords)),
      bit_counts_(rows.size()) {
  thread_pool.parallel_for_blocks(rows.size(), 256, [&](Range range, size_t) {
    for (size_t i = range.begin; i < range.end; ++i)
      bit_counts_[i] =
          pack_row(input.table(), rows[i], kIsNonzero, {bits_.row(i), bits_.row(i + 1)});
  });
}

void BitDistances::compute_reduced(const DistanceBlock& block, DistanceWorkspace& counts) const {
  Matrix<std::uint64_t> query(1, bits_.cols());
  const Span<std::uint64_t> words{query.row(0), query.row(1)};
  counts.resize(block.samples.size());
  for (size_t i = 0; i < block.query_rows.size(); ++i) {
    double* out = block.out + i * block.stride;
    const double bit_count =
        pack_row(block.queries.table(), block.query_rows[i], kIsNonzero, words);
    count_shared_bits(bits(), block.samples, query.data(), counts.data());
    for (size_t j = 0; j < counts.size(); ++j)
      out[j] = to_reduced(bit_count + bit_counts_[block.samples[j]], counts[j]);
    // Under Hamming, a query's value other than 0 and 1 differs from a set bit too.
    const auto is_not_binary = [](double value) { return value != 0 && value != 1; };
    if (is_jaccard_ ||
        pack_row(block.queries.table(), block.query_rows[i], is_not_binary, words) == 0)
      continue;
    count_shared_bits(bits(), block.samples, query.data(), counts.data());
    for (size_t j = 0; j < counts.size(); ++j) out[j] += counts[j];
  }
}

void BitDistances::to_distances(double* reduced, size_t count) const {
  if (is_jaccard_) return;
  for (size_t i = 0; i < count; ++i) reduced[i] /= static_cast<double>(feature_count_);
}

}  // namespace lowdim
