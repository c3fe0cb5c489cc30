#include <numeric>

#include "base/validation.hpp"
#include "cluster/kmeans/assigner.hpp"
#include "cluster/kmeans/nearest_centers.hpp"
#include "cluster/kmeans/seeding.hpp"
#include "cluster/kmeans/space.hpp"

namespace lowdim {
namespace {

/// Normalizes `center` for the cosine space: to unit length, or to the extra axis that represents
/// zero vectors.
void normalize_center(double* center, size_t cols, double scale) {
  const double length = std::sqrt(dot(center, center, cols - 1));
  const bool is_zero = length <= kMinCenterLength * scale;
  for (size_t col = 0; col + 1 < cols; ++col)
    center[col] = is_zero ? 0 : center[col] / length * scale;
  center[cols - 1] = is_zero ? scale : 0;
}

class DensePartition : public Partition {
 public:
  /// Without `samples`, `assign` keeps no bounds, and may be called only once.
  DensePartition(const MetricSpace& space, const Float32Samples* samples, Matrix<double> centers,
                 const std::vector<double>& weights, ThreadPool& thread_pool)
      : space_(space),
        centers_(std::move(centers)),
        assigner_(samples == nullptr ? nullptr
                                     : std::make_unique<YinyangAssigner>(
                                           space, *samples, centers_.view(),
                                           get_tie_tolerance(space.metric()), thread_pool)),
        labels_(assigner_ ? assigner_->labels() : predicted_labels_),
        sums_(space.points(), space.scale(), weights, labels_, centers_.rows()),
        thread_pool_(thread_pool) {}

  std::vector<LabelChange> assign() override {
    if (assigner_) return assigner_->assign(centers_.view());
    Matrix<double> unscaled(centers_.rows(), centers_.cols());
    for (size_t label = 0; label < centers_.rows(); ++label)
      write_center(label, centers_.cols(), unscaled.row(label));
    predicted_labels_ = find_nearest_centers(space_.points(), unscaled.view(), space_.max_abs(),
                                             get_tie_tolerance(space_.metric()), thread_pool_);
    return {};
  }
  void relabel(Index row, Index label) override { assigner_->relabel(row, label); }
  const std::vector<Index>& labels() const override { return labels_; }
  std::vector<double> compute_squared_distances() const override {
    return compute_squared_center_distances(space_.points(), space_.scale(), labels_,
                                            centers_.view(), thread_pool_);
  }

  void recompute_sums() override { sums_.recompute(thread_pool_); }
  void remove_rounding_errors() override { sums_.remove_rounding_errors(thread_pool_); }
  void update_sums(const std::vector<LabelChange>& changes) override {
    sums_.apply(changes, thread_pool_);
  }
  bool is_empty(size_t label) const override { return sums_.empty(label); }
  ClusterTotals get_totals(size_t label) const override {
    return {sums_.weight(label), sums_.compute_sum_of_squares(label)};
  }
  void write_mean(size_t label, double* out) const override { sums_.mean(label, out); }

  double update_centers() override {
    const size_t cols = centers_.cols();
    std::vector<double> squared_shifts(centers_.rows());
    thread_pool_.parallel_for_blocks(
        centers_.rows(), ceil_div(1 << 13, cols), [&](Range labels, size_t) {
          std::vector<double> mean(cols);
          for (size_t label = labels.begin; label < labels.end; ++label) {
            if (sums_.empty(label)) continue;
            double* center = centers_.row(label);
            sums_.mean(label, mean.data());
            if (space_.metric() == Metric::cosine)
              normalize_center(mean.data(), cols, space_.scale());
            axpy(-1.0, mean.data(), cols, center);
            squared_shifts[label] = dot(center, center, cols);
            std::copy(mean.begin(), mean.end(), center);
          }
        });
    return std::accumulate(squared_shifts.begin(), squared_shifts.end(), 0.0);
  }
  void round_centers() override {
    for (size_t index = 0; index < centers_.size(); ++index)
      centers_[index] = round_like(space_.points(), centers_[index], space_.scale());
  }
  void write_center(size_t label, size_t cols, double* out) const override {
    scale_row(MatrixView<double>{centers_.row(label), 1, cols}, 0, 1 / space_.scale(), out);
  }

 private:
  const MetricSpace& space_;
  Matrix<double> centers_;
  std::unique_ptr<YinyangAssigner> assigner_;
  std::vector<Index> predicted_labels_;
  const std::vector<Index>& labels_;
  LabelSums sums_;
  ThreadPool& thread_pool_;
};

/// `load_row(row, out)` writes a sample in precision `T`.
template <class T>
class DenseCandidateDistances : public CandidateDistances<T> {
 public:
  using LoadRow = std::function<void(size_t row, T* out)>;

  DenseCandidateDistances(Points x, LoadRow load_row, ThreadPool& thread_pool)
      : load_row_(std::move(load_row)), panels_(x.rows(), x.cols()) {
    constexpr size_t kWidth = Panels<T>::kWidth;
    PerWorker<Matrix<T>> buffers(thread_pool, kWidth, x.cols());
    thread_pool.parallel_for_blocks(x.rows(), kWidth, [&](Range rows, size_t worker) {
      Matrix<T>& buffer = buffers[worker];
      for (size_t i = 0; i < rows.size(); ++i) load_row_(rows.begin + i, buffer.row(i));
      transpose_columns(slice_rows(buffer.view(), {0, rows.size()}), Range{0, x.cols()},
                        panels_.panel(rows.begin / kWidth), kWidth);
    });
  }

  void set_candidates(const std::vector<Index>& rows) override {
    if (candidates_.rows() != rows.size()) candidates_ = Matrix<T>(rows.size(), panels_.depth());
    for (size_t i = 0; i < rows.size(); ++i) load_row_(rows[i], candidates_.row(i));
  }
  void write_squared_distances(Range rows, T* out) const override {
    compute_pairwise(PairwiseOp::l2_squared, candidates_.view(), panels_, rows, out);
  }

 private:
  LoadRow load_row_;
  Panels<T> panels_;
  Matrix<T> candidates_;
};

class CodedCandidateDistances : public CandidateDistances<float> {
 public:
  CodedCandidateDistances(const MetricSpace& space, const Float32Samples& samples)
      : space_(space), samples_(samples), candidates_(0, space.points().cols()) {}

  void set_candidates(const std::vector<Index>& rows) override {
    std::vector<float> values(space_.points().cols());
    candidates_ = CenterCodes(rows.size(), values.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      const float norm = samples_.load(space_, rows[i], values.data());
      candidates_.set_center(i, values.data(), values.size(), norm);
    }
  }
  void write_squared_distances(Range rows, float* out) const override {
    estimate_squared_distances(slice_rows(samples_.codes.view(), rows),
                               samples_.norms.row(rows.begin), candidates_, out);
  }

 private:
  const MetricSpace& space_;
  const Float32Samples& samples_;
  CenterCodes candidates_;
};

constexpr size_t kBlockSize = 64;

/// Writes the sample-to-center distances, computed in precision `T`, for each `pending` block of
/// samples. A block remains pending if its squared distances may have underflowed `T`.
template <class T, class Out>
void write_pending_distances(const MetricSpace& space, MatrixView<double> scaled_centers,
                             std::vector<char>& pending, Matrix<Out>& out,
                             ThreadPool& thread_pool) {
  const size_t k = scaled_centers.rows;
  // Maps the largest scaled value to 2⁵⁰, so that squares fit in float32.
  const double factor = std::is_same_v<T, float> ? 0x1p-350 : 1;
  const auto load = [&](Points source, Range rows, double scale, Matrix<T>& destination) {
    source.visit([&](auto view) {
      std::transform(view.row(rows.begin), view.row(rows.end), destination.data(),
                     [multiplier = scale * factor](double value) { return value * multiplier; });
    });
    return slice_rows(destination.view(), {0, rows.size()});
  };
  Matrix<T> centers(k, scaled_centers.cols);
  const Panels<T> panels = pack_rows(load(scaled_centers, {0, k}, 1, centers), thread_pool);
  PerWorker<Matrix<T>> rows(thread_pool, kBlockSize, panels.depth());
  PerWorker<Matrix<T>> sums(thread_pool, kBlockSize, k);
  thread_pool.parallel_for_blocks(out.rows(), kBlockSize, [&](Range range, size_t worker) {
    if (pending[range.begin / kBlockSize] == 0) return;
    T* block_sums = sums[worker].data();
    compute_pairwise(space.pairwise_op(), load(space.points(), range, space.scale(), rows[worker]),
                     panels, {0, k}, block_sums);
    std::transform(block_sums, block_sums + range.size() * k, out.row(range.begin),
                   [unit = space.get_pairwise_scale() / factor](T sum) { return sum * unit; });
    const auto is_tiny = [](T sum) { return sum < T{0x1p-50}; };
    pending[range.begin / kBlockSize] =
        std::count_if(block_sums, block_sums + range.size() * k, is_tiny) > 0;
  });
}

class DenseSpace : public KMeansSpace {
 public:
  DenseSpace(Points x, double max_abs, Metric metric, Usage usage, ThreadPool& thread_pool)
      : space_(x, max_abs, metric, thread_pool),
        samples_(usage == Usage::fit ? std::make_unique<Float32Samples>(space_, thread_pool)
                                     : nullptr),
        thread_pool_(thread_pool) {}

  double scale() const override { return space_.scale(); }
  size_t cols() const override { return space_.points().cols(); }

  std::unique_ptr<Partition> make_partition(Points centers,
                                            const std::vector<double>& weights) const override {
    return std::make_unique<DensePartition>(space_, samples_.get(), scale_centers(centers), weights,
                                            thread_pool_);
  }
  std::unique_ptr<Partition> make_partition(const std::vector<Index>& seeds,
                                            const std::vector<double>& weights) const override {
    return std::make_unique<DensePartition>(space_, samples_.get(),
                                            space_.copy_scaled_rows(seeds, thread_pool_), weights,
                                            thread_pool_);
  }

  void write_distances(Points centers, Values& result) const override {
    const Matrix<double> scaled = scale_centers(centers);
    // Float32 is accurate enough for differences of float32 input, but not of normalized samples.
    const bool use_float32 = get_element_size(space_.points()) + get_element_size(centers) == 8;
    std::vector<char> pending(ceil_div(space_.points().rows(), kBlockSize), 1);
    std::visit(
        [&](auto& out) {
          if (use_float32)
            write_pending_distances<float>(space_, scaled.view(), pending, out, thread_pool_);
          if (std::find(pending.begin(), pending.end(), 1) != pending.end())
            write_pending_distances<double>(space_, scaled.view(), pending, out, thread_pool_);
        },
        result);
  }

  double compute_mean_variance() const override { return samples_->mean_variance; }

  /// Uses the first of int16, float32 and float64 whose rounding error does not dominate the
  /// distances. Int16 is tried only where the passes over the samples are most of a fit.
  std::vector<Index> seed_kmeans_plus_plus(const std::vector<double>& weights, size_t count,
                                           Random random) const override {
    const auto draw = [&](auto distances, double min_potential) {
      return draw_seeds(distances, weights, count, min_potential, random, thread_pool_);
    };
    double rounding_potential = 0;
    double center_potential = 0;
    for (size_t row = 0; row < weights.size(); ++row) {
      const double rounding = Float32Transform::rounding(samples_->norms[row]);
      rounding_potential += weights[row] * rounding * rounding;
      center_potential += weights[row] * samples_->norms[row] * samples_->norms[row];
    }
    const Points x = space_.points();
    if (x.cols() >= 256 && count > 16) {
      // A cosine's typical error is 1e-5, whatever the feature count.
      std::vector<Index> seeds =
          draw(CodedCandidateDistances(space_, *samples_), 1e-2 * center_potential);
      if (seeds.size() == count) return seeds;
    }
    const auto load_floats = [&](size_t row, float* out) { samples_->load(space_, row, out); };
    std::vector<Index> seeds = draw(DenseCandidateDistances<float>(x, load_floats, thread_pool_),
                                    100 * rounding_potential);
    if (seeds.size() == count) return seeds;
    require_memory("k-means++ in float64", x, 128, 8);
    const auto load_doubles = [&](size_t row, double* out) { scale_row(x, row, scale(), out); };
    return draw(DenseCandidateDistances<double>(x, load_doubles, thread_pool_), 0);
  }

 private:
  /// Preprocesses and scales `centers` like the samples.
  Matrix<double> scale_centers(Points centers) const {
    const MetricSpace center_space(centers, space_.max_abs(), space_.metric(), thread_pool_);
    Matrix<double> result(centers.rows(), cols());
    for (size_t row = 0; row < result.rows(); ++row)
      scale_row(center_space.points(), row, scale(), result.row(row));
    return result;
  }

  MetricSpace space_;
  std::unique_ptr<Float32Samples> samples_;
  ThreadPool& thread_pool_;
};

}  // namespace

std::unique_ptr<KMeansSpace> make_dense_space(Points x, double max_abs, Metric metric, Usage usage,
                                              ThreadPool& thread_pool) {
  return std::make_unique<DenseSpace>(x, max_abs, metric, usage, thread_pool);
}

}  // namespace lowdim
