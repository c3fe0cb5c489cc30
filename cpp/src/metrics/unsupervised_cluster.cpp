// Unsupervised clustering metrics, which compare within-cluster and between-cluster dispersion.
#include <cmath>
#include <numeric>

#include "cluster/kmeans/sparse_means.hpp"
#include "linalg/label_sums.hpp"
#include "linalg/product.hpp"
#include "lowdim/metrics.hpp"
#include "metrics/encoded_labels.hpp"

namespace lowdim {
namespace {

// Both classes work in scaled units. The scale cancels in both metrics.

class DenseCentroids {
 public:
  DenseCentroids(Points x, double scale, const EncodedLabels& labels, ThreadPool& thread_pool)
      : x_(x),
        scale_(scale),
        labels_(labels),
        means_(labels.count(), x.cols()),
        thread_pool_(thread_pool) {
    const std::vector<double> ones(x.rows(), 1);
    LabelSums sums(x, scale, ones, labels.codes, labels.count());
    sums.recompute(thread_pool);
    for (size_t label = 0; label < labels.count(); ++label) sums.mean(label, means_.row(label));
  }

  /// Each sample's squared distance from its cluster's centroid.
  std::vector<double> compute_squared_radii() const {
    return compute_squared_center_distances(x_, scale_, labels_.codes, means_.view(), thread_pool_);
  }

  double compute_between_sum_of_squares() const {
    const auto n = static_cast<double>(x_.rows());
    const std::vector<double> sizes(labels_.sizes.begin(), labels_.sizes.end());
    double sum = 0;
    for (size_t col = 0; col < x_.cols(); ++col) {
      const auto value = [&](size_t label) { return means_.row(label)[col] - means_[col]; };
      double mean = 0;
      for (size_t label = 0; label < sizes.size(); ++label) mean += sizes[label] / n * value(label);
      for (size_t label = 0; label < sizes.size(); ++label)
        sum += sizes[label] * (value(label) - mean) * (value(label) - mean);
    }
    return sum;
  }

  /// Calls `consume(a, b, distance)` for each ordered pair of centroids, in parallel over `a`.
  template <class Consume>
  void for_each_pair(const Consume& consume) const {
    constexpr size_t kBlockSize = 8;
    const size_t k = means_.rows();
    const Panels<double> panels = pack_rows(means_.view(), thread_pool_);
    PerWorker<Matrix<double>> distances(thread_pool_, kBlockSize, k);
    thread_pool_.parallel_for_blocks(k, kBlockSize, [&](Range range, size_t worker) {
      compute_pairwise(PairwiseOp::l2, slice_rows(means_.view(), range), panels, {0, k},
                       distances[worker].data());
      for (size_t a = range.begin; a < range.end; ++a) {
        for (size_t b = 0; b < k; ++b) consume(a, b, distances[worker].row(a - range.begin)[b]);
      }
    });
  }

 private:
  Points x_;
  double scale_;
  const EncodedLabels& labels_;
  Matrix<double> means_;
  ThreadPool& thread_pool_;
};

class SparseCentroids {
 public:
  SparseCentroids(const SparseRows& x, double scale, const EncodedLabels& labels,
                  ThreadPool& thread_pool)
      : x_(x, scale, thread_pool), labels_(labels), builder_(x.cols, 0), thread_pool_(thread_pool) {
    for (SparseMean& mean : compute_sparse_means(x_, labels.codes, labels.count(), thread_pool)) {
      builder_.add_row(mean.entries);
      means_.emplace_back(std::move(mean.entries));
    }
  }

  std::vector<double> compute_squared_radii() const {
    return compute_squared_center_distances(x_, labels_.codes, means_, thread_pool_);
  }

  double compute_between_sum_of_squares() const {
    const ScaledSparseView means(builder_.view(), 1, thread_pool_);
    const std::vector<double> sizes(labels_.sizes.begin(), labels_.sizes.end());
    return SparseAverager(means, sizes, thread_pool_)
        .compute_means(std::vector<Index>(sizes.size()), 1)[0]
        .sum_of_squares;
  }

  template <class Consume>
  void for_each_pair(const Consume& consume) const {
    SparsePanel panel(x_.rows.cols);
    for_each_distance_run(
        ScaledSparseView(builder_.view(), 1, thread_pool_), means_, panel,
        [&](size_t a, size_t first, Span<const double> squared_distances) {
          for (size_t i = 0; i < squared_distances.size(); ++i)
            consume(a, first + i, std::sqrt(squared_distances[i]));
        },
        thread_pool_);
  }

 private:
  ScaledSparseView x_;
  const EncodedLabels& labels_;
  std::vector<SparseCenter> means_;
  /// The same means, as a matrix.
  SparseRowsBuilder builder_;
  ThreadPool& thread_pool_;
};

/// Returns `score(centroids, encoded_labels)`.
template <class Score>
double score_centroids(const Table& x, const Labels& labels, const Context& context,
                       const Score& score) {
  ThreadPool thread_pool(context, estimate_pass_cost(x) / 2);
  const double scale = get_safe_scale(check_values(x, thread_pool));
  const EncodedLabels encoded(labels.data(), labels.size());
  encoded.require_clustering(get_row_count(x));
  const auto* sparse = std::get_if<SparseRows>(&x);
  return sparse != nullptr
             ? score(SparseCentroids(*sparse, scale, encoded, thread_pool), encoded)
             : score(DenseCentroids(std::get<Points>(x), scale, encoded, thread_pool), encoded);
}

}  // namespace

double calinski_harabasz_score(const Table& x, const Labels& labels, const Context& context) {
  return score_centroids(x, labels, context, [&](const auto& centroids, const auto& encoded) {
    const auto n = static_cast<double>(labels.size());
    const auto k = static_cast<double>(encoded.count());
    const std::vector<double> squared_radii = centroids.compute_squared_radii();
    const double within = std::accumulate(squared_radii.begin(), squared_radii.end(), 0.0);
    return within == 0 ? 1
                       : centroids.compute_between_sum_of_squares() / within * (n - k) / (k - 1);
  });
}

double davies_bouldin_score(const Table& x, const Labels& labels, const Context& context) {
  return score_centroids(x, labels, context, [&](const auto& centroids, const auto& encoded) {
    const std::vector<double> squared_radii = centroids.compute_squared_radii();
    std::vector<double> radii(encoded.count());
    for (size_t row = 0; row < labels.size(); ++row) {
      const Index label = encoded.codes[row];
      radii[label] += std::sqrt(squared_radii[row]) / static_cast<double>(encoded.sizes[label]);
    }
    std::vector<double> max_ratios(radii.size());
    centroids.for_each_pair([&](size_t a, size_t b, double distance) {
      const double ratio = distance > 0 ? (radii[a] + radii[b]) / distance : 0;
      if (ratio > max_ratios[a]) max_ratios[a] = ratio;
    });
    return std::accumulate(max_ratios.begin(), max_ratios.end(), 0.0) /
           static_cast<double>(radii.size());
  });
}

}  // namespace lowdim
