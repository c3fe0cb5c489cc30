#include <cmath>

#include "cluster/kmeans/seeding.hpp"
#include "cluster/kmeans/space.hpp"
#include "cluster/kmeans/sparse_means.hpp"
#include "linalg/product.hpp"

namespace lowdim {
namespace {

/// Normalizes `entries` for the cosine space: to the length `scale`, or to the extra axis that
/// represents zero vectors if they are at most `min_length` long.
void normalize(SparseVector& entries, size_t extra_column, double scale, double min_length) {
  std::vector<double>& values = entries.values;
  if (!values.empty() && static_cast<size_t>(entries.columns.back()) == extra_column) {
    entries.columns.pop_back();
    values.pop_back();
  }
  double max_abs = 0;
  for (const double value : values) max_abs = std::max(max_abs, std::abs(value));
  const double safe_scale = get_safe_scale(max_abs);
  for (double& value : values) value *= safe_scale;
  const double length = std::sqrt(dot(values.data(), values.data(), values.size()));
  if (length <= min_length * safe_scale) {
    entries = {{static_cast<std::int32_t>(extra_column)}, {scale}};
  } else {
    for (double& value : values) value = value / length * scale;
  }
}

SparseRowsBuilder normalize_rows(const SparseRows& x, ThreadPool& thread_pool) {
  SparseRowsBuilder result(x.cols + 1, x.values.rows() + x.rows);
  SparseVector entries;
  for (size_t row = 0; row < x.rows; ++row) {
    const Range range = get_nonzero_range(x, row);
    entries.columns.assign(x.columns + range.begin, x.columns + range.end);
    x.values.visit(
        [&](auto view) { entries.values.assign(view.data + range.begin, view.data + range.end); });
    normalize(entries, x.cols, 1, 0);
    result.add_row(entries);
    if (row % 256 == 0) thread_pool.progress().poll();
  }
  return result;
}

class SparsePartition : public Partition {
 public:
  SparsePartition(const ScaledSparseView& x, Metric metric, std::vector<SparseCenter> centers,
                  const std::vector<double>& weights, ThreadPool& thread_pool)
      : x_(x),
        metric_(metric),
        centers_(std::move(centers)),
        panel_(x.rows.cols),
        averager_(x, weights, thread_pool),
        is_center_stale_(centers_.size()),
        thread_pool_(thread_pool) {}

  std::vector<LabelChange> assign() override {
    std::vector<Index> labels(x_.rows.rows);
    std::vector<double> minima(labels.size(), std::numeric_limits<double>::infinity());
    const double tie_factor = 1 + get_tie_tolerance(metric_);
    for_each_distance_run(
        x_, centers_, panel_,
        [&](size_t row, size_t first, Span<const double> distances) {
          const double* minimum = std::min_element(distances.begin(), distances.end());
          const double limit = *minimum * tie_factor;
          if (minima[row] <= limit) return;
          minima[row] = *minimum;
          const auto is_tied = [=](double distance) { return distance <= limit; };
          labels[row] =
              first + (std::find_if(distances.begin(), minimum, is_tied) - distances.begin());
        },
        thread_pool_);
    std::vector<LabelChange> changes;
    for (Index row = 0; row < labels_.size(); ++row) {
      if (labels[row] != labels_[row]) changes.push_back({row, labels_[row], labels[row]});
    }
    labels_ = std::move(labels);
    return changes;
  }
  void relabel(Index row, Index label) override { labels_[row] = label; }
  const std::vector<Index>& labels() const override { return labels_; }
  std::vector<double> compute_squared_distances() const override {
    return compute_squared_center_distances(x_, labels_, centers_, thread_pool_);
  }

  void recompute_sums() override {
    is_center_stale_.assign(centers_.size(), true);
    means_ = averager_.compute_means(labels_, centers_.size());
  }
  void update_sums(const std::vector<LabelChange>& changes) override {
    for (const LabelChange& change : changes)
      is_center_stale_[change.from] = is_center_stale_[change.to] = true;
    averager_.update_means(labels_, changes, means_);
  }
  bool is_empty(size_t label) const override { return means_[label].weight == 0; }
  ClusterTotals get_totals(size_t label) const override {
    return {means_[label].weight, means_[label].sum_of_squares};
  }
  void write_mean(size_t label, double* out) const override {
    const SparseVector& entries = means_[label].entries;
    for (size_t i = 0; i < entries.columns.size(); ++i) out[entries.columns[i]] = entries.values[i];
  }

  double update_centers() override {
    const double squared_shift =
        thread_pool_.parallel_sum(centers_.size(), 1, [&](Range range, size_t) {
          const size_t label = range.begin;
          if (!is_center_stale_[label] || is_empty(label)) return 0.0;
          SparseVector mean = means_[label].entries;
          if (metric_ == Metric::cosine)
            normalize(mean, x_.rows.cols - 1, x_.scale, kMinCenterLength * x_.scale);
          const SparseCenter previous =
              std::exchange(centers_[label], SparseCenter(std::move(mean)));
          return previous.compute_squared_distance(centers_[label]);
        });
    is_center_stale_.assign(centers_.size(), false);
    return squared_shift;
  }
  void round_centers() override {
    thread_pool_.parallel_for(centers_.size(), [&](size_t label, size_t) {
      SparseVector entries = centers_[label].entries();
      for (double& value : entries.values) value = round_like(x_.rows.values, value, x_.scale);
      centers_[label] = SparseCenter(std::move(entries));
    });
  }
  void write_center(size_t label, size_t cols, double* out) const override {
    std::fill_n(out, cols, 0.0);
    const SparseVector& entries = centers_[label].entries();
    for (size_t i = 0; i < entries.columns.size(); ++i) {
      const size_t column = entries.columns[i];
      if (column < cols) out[column] = entries.values[i] / x_.scale;
    }
  }

 private:
  const ScaledSparseView& x_;
  Metric metric_;
  std::vector<SparseCenter> centers_;
  SparsePanel panel_;
  std::vector<Index> labels_;
  SparseAverager averager_;
  std::vector<SparseMean> means_;
  std::vector<bool> is_center_stale_;
  ThreadPool& thread_pool_;
};

std::vector<SparseCenter> copy_rows(const ScaledSparseView& x, const std::vector<Index>& rows) {
  std::vector<SparseCenter> centers;
  centers.reserve(rows.size());
  for (const Index row : rows) centers.emplace_back(x, row);
  return centers;
}

class SparseCandidateDistances : public CandidateDistances<double> {
 public:
  SparseCandidateDistances(const ScaledSparseView& x, ThreadPool& thread_pool)
      : x_(x), panel_(x.rows.cols), thread_pool_(thread_pool) {}

  void set_candidates(const std::vector<Index>& rows) override {
    candidates_ = copy_rows(x_, rows);
    panel_.load({candidates_.data(), candidates_.data() + candidates_.size()}, thread_pool_);
  }
  void write_squared_distances(Range rows, double* out) const override {
    for_each_distance_row(x_, rows, panel_, [&](size_t row, Span<const double> distances) {
      for (size_t i = 0; i < distances.size(); ++i)
        out[i * rows.size() + row - rows.begin] = distances[i];
    });
  }

 private:
  const ScaledSparseView& x_;
  std::vector<SparseCenter> candidates_;
  SparsePanel panel_;
  ThreadPool& thread_pool_;
};

class SparseSpace : public KMeansSpace {
 public:
  SparseSpace(const SparseRows& x, double max_abs, Metric metric, ThreadPool& thread_pool)
      : metric_(metric),
        normalized_(is_cosine() ? normalize_rows(x, thread_pool) : SparseRowsBuilder(0, 0)),
        x_(is_cosine() ? normalized_.view() : x, get_safe_scale(is_cosine() ? 1 : max_abs),
           thread_pool),
        thread_pool_(thread_pool) {}

  double scale() const override { return x_.scale; }
  size_t cols() const override { return x_.rows.cols; }

  std::unique_ptr<Partition> make_partition(Points centers,
                                            const std::vector<double>& weights) const override {
    return std::make_unique<SparsePartition>(x_, metric_, scale_centers(centers), weights,
                                             thread_pool_);
  }
  std::unique_ptr<Partition> make_partition(const std::vector<Index>& seeds,
                                            const std::vector<double>& weights) const override {
    return std::make_unique<SparsePartition>(x_, metric_, copy_rows(x_, seeds), weights,
                                             thread_pool_);
  }

  void write_distances(Points centers, Values& result) const override {
    const double unit = 1 / scale();
    SparsePanel panel(cols());
    std::visit(
        [&](auto& out) {
          for_each_distance_run(
              x_, scale_centers(centers), panel,
              [&](size_t row, size_t first, Span<const double> distances) {
                std::transform(
                    distances.begin(), distances.end(), out.row(row) + first, [&](double squared) {
                      return (is_cosine() ? 0.5 * squared * unit : std::sqrt(squared)) * unit;
                    });
              },
              thread_pool_);
        },
        result);
  }

  double compute_mean_variance() const override {
    const size_t n = x_.rows.rows;
    return compute_sparse_means(x_, std::vector<Index>(n), 1, thread_pool_)[0].sum_of_squares /
           static_cast<double>(n * cols());
  }

  std::vector<Index> seed_kmeans_plus_plus(const std::vector<double>& weights, size_t count,
                                           Random random) const override {
    SparseCandidateDistances distances(x_, thread_pool_);
    return draw_seeds(distances, weights, count, 0, random, thread_pool_);
  }

 private:
  bool is_cosine() const { return metric_ == Metric::cosine; }

  /// Preprocesses and scales `centers` like the samples.
  std::vector<SparseCenter> scale_centers(Points centers) const {
    std::vector<SparseCenter> result(centers.rows());
    thread_pool_.parallel_for(result.size(), [&](size_t label, size_t) {
      SparseVector entries;
      centers.visit([&, factor = is_cosine() ? 1 : scale()](auto view) {
        for (size_t col = 0; col < view.cols; ++col) {
          const double value = view.row(label)[col];
          if (value != 0) entries.push_back(static_cast<std::int32_t>(col), value * factor);
        }
      });
      if (is_cosine()) normalize(entries, centers.cols(), scale(), 0);
      result[label] = SparseCenter(std::move(entries));
    });
    return result;
  }

  Metric metric_;
  SparseRowsBuilder normalized_;
  ScaledSparseView x_;
  ThreadPool& thread_pool_;
};

}  // namespace

std::unique_ptr<KMeansSpace> make_sparse_space(const SparseRows& x, double max_abs, Metric metric,
                                               ThreadPool& thread_pool) {
  return std::make_unique<SparseSpace>(x, max_abs, metric, thread_pool);
}

}  // namespace lowdim
