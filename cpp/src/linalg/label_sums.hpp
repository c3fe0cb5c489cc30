#pragma once

#include <vector>

#include "base/thread_pool.hpp"
#include "matrix/rows.hpp"

namespace lowdim {

/// A change of one sample's label. `from` is `kNone` if the sample had no label.
struct LabelChange {
  static constexpr Index kNone = ~Index{0};
  Index row;
  Index from;
  Index to;
};

/// The weighted mean of the scaled samples of each label. A label's sums are relative to one of its
/// samples, so that their precision does not depend on the distance to other labels.
class LabelSums {
 public:
  /// Borrows `labels`, which must already reflect the `changes` passed to `apply`.
  LabelSums(Points x, double scale, const std::vector<double>& weights,
            const std::vector<Index>& labels, size_t label_count);

  void recompute(ThreadPool& thread_pool);
  /// Recomputes the labels whose updates may have lost digits that the samples' type can represent.
  void remove_rounding_errors(ThreadPool& thread_pool);
  void apply(const std::vector<LabelChange>& changes, ThreadPool& thread_pool);

  /// Whether no sample of nonzero weight has this label.
  bool empty(size_t label) const { return counts_[label] == 0; }
  double weight(size_t label) const { return totals_.row(label)[kWeight]; }
  void mean(size_t label, double* out) const;
  /// The weighted sum of the squared distances from a label's samples to their mean.
  double compute_sum_of_squares(size_t label) const;

  /// Each label's totals: Σ w, Σ w |x - origin|², and the sum of the magnitudes of the latter's
  /// terms.
  enum Total { kWeight, kSquares, kAbsoluteSquares, kTotalCount };

 private:
  void recount_labels(const std::vector<bool>& selected, ThreadPool& thread_pool);
  size_t get_block_size(size_t change_count) const;
  void accumulate_changes(const std::vector<LabelChange>& changes, ThreadPool& thread_pool);

  Points x_;
  double scale_;
  const std::vector<double>& weights_;
  const std::vector<Index>& labels_;
  /// The rows of `origins_` and `sums_` are padded to a multiple of the vector width.
  Matrix<double> origins_;
  std::vector<Index> origin_rows_;
  Matrix<double> sums_;
  Matrix<double> totals_;
  std::vector<Index> counts_;
};

/// The squared distance from each scaled sample to the center of its label.
std::vector<double> compute_squared_center_distances(Points x, double scale,
                                                     const std::vector<Index>& labels,
                                                     MatrixView<double> centers,
                                                     ThreadPool& thread_pool);

/// From this many columns on, consecutive additions to one label are faster than separate ones.
constexpr size_t kMinGroupedColumns = 128;

/// For each change, moves weight * (row * scale - origin) from the old label's row of `sums` to the
/// new label's, over `cols`, and updates `totals`. The weight itself is counted only if `cols`
/// includes the last column.
extern const Kernel<void(Points x, double scale, MatrixView<double> origins,
                         const LabelChange* changes, size_t count, const double* weights,
                         Range cols, Matrix<double>& sums, Matrix<double>& totals)>
    accumulate_label_changes;

extern const Kernel<void(Points x, double scale, Range rows, const Index* labels,
                         MatrixView<double> centers, double* out)>
    compute_squared_distances_by_label;

}  // namespace lowdim
