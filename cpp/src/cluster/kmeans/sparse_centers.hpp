// Sparse centers, and their distances to sparse samples.
#pragma once

#include "base/csr.hpp"
#include "matrix/table.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// Sparse samples times `scale`. It borrows `rows`.
struct ScaledSparseView {
  ScaledSparseView(const SparseRows& x, double factor, ThreadPool& thread_pool);

  /// Calls `function(column, scaled_value)` for each stored value of row `row`.
  template <class Function>
  void for_each_entry(size_t row, const Function& function) const {
    const Range entries = get_nonzero_range(rows, row);
    rows.values.visit([&, columns = rows.columns, factor = scale](auto view) {
      for (size_t entry = entries.begin; entry < entries.end; ++entry)
        function(columns[entry], view.data[entry] * factor);
    });
  }

  SparseRows rows;
  double scale;
  std::vector<double> squared_norms;
};

/// Entries in ascending order of column.
struct SparseVector {
  void reserve(size_t count) {
    columns.reserve(count);
    values.reserve(count);
  }
  void push_back(std::int32_t column, double value) {
    columns.push_back(column);
    values.push_back(value);
  }

  std::vector<std::int32_t> columns;
  std::vector<double> values;
};

/// A CSR matrix that grows by rows.
class SparseRowsBuilder {
 public:
  SparseRowsBuilder(size_t cols, size_t entry_capacity) : cols_(cols) {
    entries_.reserve(entry_capacity);
  }

  void add_row(const SparseVector& row) {
    entries_.columns.insert(entries_.columns.end(), row.columns.begin(), row.columns.end());
    entries_.values.insert(entries_.values.end(), row.values.begin(), row.values.end());
    starts_.push_back(static_cast<std::int64_t>(entries_.values.size()));
  }
  SparseRows view() const {
    return {MatrixView<double>{entries_.values.data(), entries_.values.size(), 1},
            entries_.columns.data(), starts_.data(), starts_.size() - 1, cols_};
  }

 private:
  size_t cols_;
  SparseVector entries_;
  std::vector<std::int64_t> starts_{0};
};

class SparseCenter {
 public:
  /// A squared distance that is computed as |x|² + |c|² - 2 x·c has lost too many digits if it is
  /// below this fraction of |x|² + |c|².
  static constexpr double kCancellationLimit = 0x1p-12;

  explicit SparseCenter(SparseVector entries = {});
  SparseCenter(const ScaledSparseView& x, size_t row);

  const SparseVector& entries() const { return entries_; }
  double squared_norm() const { return squared_norm_; }

  /// Returns `estimate`, the squared distance to sample `row` in that form, unless it has lost too
  /// many digits. It is then recomputed as a sum of nonnegative terms.
  double refine_squared_distance(const ScaledSparseView& x, size_t row, double estimate) const;
  double compute_squared_distance(const SparseCenter& other) const;

 private:
  double sum_squares(Range offsets) const;
  double get_square_sum(size_t node) const {
    if (node < square_sums_.size()) return square_sums_[node];
    const double value = entries_.values[node - square_sums_.size()];
    return value * value;
  }

  SparseVector entries_;
  /// The internal nodes of a segment tree of sums, whose leaves are the squared values.
  std::vector<double> square_sums_;
  double squared_norm_;
};

/// Up to `kMaxSize` centers, stored by feature, so that one stored value of a sample multiplies
/// whole vectors. The features in which all centers are 0 share one row.
class SparsePanel {
 public:
  static constexpr size_t kMaxSize = 32;
  /// The stride is a multiple of this count.
  static constexpr size_t kStrideUnit = 8;

  explicit SparsePanel(size_t cols) : slots_(cols) {}

  /// Loads the first `kMaxSize` of `centers`, or all of them. It borrows them.
  void load(Span<const SparseCenter> centers, ThreadPool& thread_pool);

  Span<const SparseCenter> centers() const { return centers_; }
  size_t stride() const { return round_up(centers_.size(), kStrideUnit); }
  /// The centers' values in `column`, padded with zeros to `stride()`, are at `get_values()` plus
  /// `stride()` times `get_slots()[column]`.
  const double* get_values() const { return values_.data(); }
  const Index* get_slots() const { return slots_.data(); }

 private:
  Span<const SparseCenter> centers_{};
  std::vector<Index> slots_;
  Matrix<double> values_;
};

/// Writes the squared distances from the samples `rows` to the centers of `panel`. The rows of
/// `out` are `panel.stride()` apart.
extern const Kernel<void(const ScaledSparseView& x, Range rows, const SparsePanel& panel,
                         double* out)>
    compute_sparse_distances;

/// Calls `consume(row, squared_distances)` with the distances from each of the samples `rows` to
/// the centers of `panel`.
template <class Consume>
void for_each_distance_row(const ScaledSparseView& x, Range rows, const SparsePanel& panel,
                           const Consume& consume) {
  constexpr size_t kBlockSize = 64;
  double distances[kBlockSize * SparsePanel::kMaxSize];
  for (size_t first = rows.begin; first < rows.end; first += kBlockSize) {
    const Range block{first, std::min(first + kBlockSize, rows.end)};
    compute_sparse_distances(x, block, panel, distances);
    for (size_t i = 0; i < block.size(); ++i) {
      const double* begin = distances + i * panel.stride();
      consume(first + i, Span<const double>{begin, begin + panel.centers().size()});
    }
  }
}

/// Calls `consume(row, first, squared_distances)` with each sample's distances to each run of
/// consecutive centers, in ascending order of `first`. Samples are processed in parallel.
template <class Consume>
void for_each_distance_run(const ScaledSparseView& x, const std::vector<SparseCenter>& centers,
                           SparsePanel& panel, const Consume& consume, ThreadPool& thread_pool) {
  for (size_t first = 0; first < centers.size(); first += SparsePanel::kMaxSize) {
    panel.load({&centers[first], centers.data() + centers.size()}, thread_pool);
    thread_pool.parallel_for_blocks(x.rows.rows, 256, [&](Range rows, size_t) {
      for_each_distance_row(x, rows, panel, [&](size_t row, Span<const double> distances) {
        consume(row, first, distances);
      });
    });
  }
}

}  // namespace lowdim
