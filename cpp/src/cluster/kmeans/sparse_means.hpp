// Statistics of sparse samples by label.
#pragma once

#include "cluster/kmeans/sparse_centers.hpp"
#include "linalg/label_sums.hpp"

namespace lowdim {

struct SparseMean {
  SparseVector entries;
  /// The total weight of the samples, which is 0 for an empty label.
  double weight = 0;
  /// The weighted sum of their squared distances from the mean.
  double sum_of_squares = 0;
};

/// Computes weighted means. As in `LabelSums`, each feature's sum is relative to one of its values,
/// so that the mean of equal values is exact.
class SparseAverager {
 public:
  SparseAverager(const ScaledSparseView& x, const std::vector<double>& weights,
                 ThreadPool& thread_pool);

  std::vector<SparseMean> compute_means(const std::vector<Index>& labels, size_t label_count);
  /// `labels` must already reflect `changes`, and `means` must not.
  void update_means(const std::vector<Index>& labels, const std::vector<LabelChange>& changes,
                    std::vector<SparseMean>& means);

 private:
  struct ColumnSums {
    double origin = 0;
    /// Over the samples that store this column: Σ w (x - origin), and Σ w.
    double sum = 0;
    double weight = 0;
  };

  SparseMean compute_mean(Span<const Index> rows, Matrix<ColumnSums>& sums) const;

  const ScaledSparseView& x_;
  const std::vector<double>& weights_;
  ThreadPool& thread_pool_;
  /// All zero between calls.
  PerWorker<Matrix<ColumnSums>> sums_;
};

/// The unweighted mean of each label's samples.
std::vector<SparseMean> compute_sparse_means(const ScaledSparseView& x,
                                             const std::vector<Index>& labels, size_t label_count,
                                             ThreadPool& thread_pool);

/// The squared distance from each sample to the center of its label.
std::vector<double> compute_squared_center_distances(const ScaledSparseView& x,
                                                     const std::vector<Index>& labels,
                                                     const std::vector<SparseCenter>& centers,
                                                     ThreadPool& thread_pool);

}  // namespace lowdim
