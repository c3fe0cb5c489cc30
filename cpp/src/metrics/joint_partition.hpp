#pragma once

#include "linalg/product.hpp"
#include "metrics/encoded_labels.hpp"

namespace lowdim {

/// Adds each column's sum to `sums`. The column count must be a multiple of the SIMD vector width.
extern const Kernel<void(Points values, double* sums)> add_column_sums;

/// The maximum side length of a block of distances.
constexpr size_t kDistanceBlockSize = 128;

/// The common refinement of several labelings: samples are sorted into cells, within which every
/// labeling is constant. Each distance is then added once, to its cell, for any number of
/// labelings.
class JointPartition {
 public:
  JointPartition(MatrixView<std::int64_t> labelings, size_t sample_count)
      : order_(make_index_range(sample_count)) {
    require(labelings.rows > 0, "there are no labels to score");
    for (size_t i = 0; i < labelings.rows; ++i) {
      labelings_.emplace_back(labelings.row(i), labelings.cols).require_clustering(sample_count);
      cluster_offsets_.push_back(cluster_offsets_.back() + labelings_.back().count());
    }
    const auto compare = [&](Index a, Index b) {
      for (const EncodedLabels& labeling : labelings_) {
        if (labeling.codes[a] != labeling.codes[b])
          return labeling.codes[a] < labeling.codes[b] ? -1 : 1;
      }
      return 0;
    };
    std::sort(order_.begin(), order_.end(),
              [&](Index a, Index b) { return std::pair(compare(a, b), a) < std::pair(0, b); });
    for (size_t position = 1; position <= sample_count; ++position) {
      if (position == sample_count || compare(order_[position - 1], order_[position]) != 0)
        cell_ends_.push_back(position);
    }
  }

  const std::vector<Index>& locality_order() const { return order_; }
  size_t cluster_count() const { return cluster_offsets_.back(); }

  /// Adds `distances`, which has a row for each of `sources`, to the row of `sums` for each
  /// cluster.
  template <class T>
  void add_by_cluster(MatrixView<T> distances, Range sources, double* sums) const {
    const size_t width = distances.cols;
    auto end = std::upper_bound(cell_ends_.begin(), cell_ends_.end(), sources.begin);
    for (size_t position = sources.begin; position < sources.end; position = *end++) {
      double cell_sums[kDistanceBlockSize];
      std::fill_n(cell_sums, width, 0.0);
      add_column_sums(slice_rows(distances, {position - sources.begin,
                                             std::min(*end, sources.end) - sources.begin}),
                      cell_sums);
      for (size_t i = 0; i < labelings_.size(); ++i)
        axpy(1.0, cell_sums, width,
             sums + (cluster_offsets_[i] + labelings_[i].codes[order_[position]]) * width);
    }
  }

  /// Sets each cluster's sum of one sample's `distances`, which are by sample index.
  void sum_by_cluster(const double* distances, double* sums) const {
    std::fill_n(sums, cluster_count(), 0.0);
    size_t position = 0;
    for (const size_t end : cell_ends_) {
      double sum = 0;
      for (; position < end; ++position) sum += distances[order_[position]];
      for (size_t i = 0; i < labelings_.size(); ++i)
        sums[cluster_offsets_[i] + labelings_[i].codes[order_[end - 1]]] += sum;
    }
  }

  /// Writes the silhouette of sample `row` under each labeling, from its `sums` at stride `width`.
  /// Returns the smallest max(a, b), which divides the error of its distances.
  double compute_silhouettes(Index row, const double* sums, size_t width,
                             Matrix<double>& out) const {
    double min_divisor = std::numeric_limits<double>::infinity();
    for (size_t i = 0; i < labelings_.size(); ++i) {
      const EncodedLabels& labeling = labelings_[i];
      const Index sample_label = labeling.codes[row];
      const auto mean_distance = [&](size_t label) {
        return sums[(cluster_offsets_[i] + label) * width] /
               static_cast<double>(labeling.sizes[label] - (label == sample_label ? 1 : 0));
      };
      out.row(i)[row] = 0;
      if (labeling.sizes[sample_label] == 1) continue;
      double b = std::numeric_limits<double>::infinity();
      for (size_t label = 0; label < labeling.count(); ++label)
        b = label == sample_label ? b : std::min(b, mean_distance(label));
      const double divisor = std::max(mean_distance(sample_label), b);
      if (divisor > 0) out.row(i)[row] = (b - mean_distance(sample_label)) / divisor;
      min_divisor = std::min(min_divisor, divisor);
    }
    return min_divisor;
  }

 private:
  std::vector<EncodedLabels> labelings_;
  /// The offset of each labeling's clusters in the concatenation of all clusters.
  std::vector<size_t> cluster_offsets_ = {0};
  std::vector<Index> order_;
  std::vector<size_t> cell_ends_;
};

}  // namespace lowdim
