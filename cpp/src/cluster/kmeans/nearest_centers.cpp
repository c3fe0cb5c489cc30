#include "cluster/kmeans/nearest_centers.hpp"

#include "base/validation.hpp"
#include "cluster/kmeans/assigner.hpp"
#include "matrix/owned_points.hpp"

namespace lowdim {
namespace {

std::vector<Index> find_by_differences(Points x, Points centers, double centers_max_abs,
                                       double tie_tolerance, ThreadPool& thread_pool) {
  const double max_abs = std::max(centers_max_abs, validate_and_get_max_abs("X", x, thread_pool));
  const MetricSpace space(x, max_abs, Metric::euclidean, thread_pool);
  Matrix<double> scaled(centers.rows(), centers.cols());
  for (size_t row = 0; row < scaled.rows(); ++row)
    scale_row(centers, row, space.scale(), scaled.row(row));
  const Float32Samples samples(space);
  YinyangAssigner assigner(space, samples, scaled.view(), tie_tolerance, thread_pool);
  assigner.assign(scaled.view());
  return assigner.labels();
}

template <class T>
std::vector<Index> find_by_codes(MatrixView<T> x, Points centers, double centers_max_abs,
                                 ThreadPool& thread_pool) {
  ScaledRow median = compute_median_row(centers, 1);
  std::vector<T> origin(round_up(x.cols, kMaxLanes));
  for (size_t col = 0; col < x.cols; ++col)
    median.data()[col] = origin[col] = static_cast<T>(median.data()[col]);
  // Maps the largest value to 2²⁰, if that factor fits in `T`.
  const double factor = std::min(get_safe_scale(centers_max_abs) * 0x1p-380,
                                 std::ldexp(1.0, std::numeric_limits<T>::max_exponent - 1));
  CenterCodes codes(centers.rows(), x.cols);
  std::vector<float> values(x.cols);
  for (size_t label = 0; label < centers.rows(); ++label) {
    const double norm = center_row(centers, label, 1, median, factor, values.data(), Norm::l2);
    codes.set_center(label, values.data(), x.cols, static_cast<float>(norm));
  }
  std::vector<Index> labels(x.rows, kUncodedLabel);
  if (!codes.is_usable() || static_cast<T>(factor) < std::numeric_limits<T>::min()) return labels;
  thread_pool.parallel_for_blocks(
      x.rows, round_up(ceil_div(1 << 16, x.cols), 32), [&](Range rows, size_t) {
        label_by_codes(x, rows, origin.data(), factor, codes, labels.data());
      });
  return labels;
}

}  // namespace

std::vector<Index> find_nearest_centers(Points x, Points centers, double centers_max_abs,
                                        double tie_tolerance, ThreadPool& thread_pool) {
  const auto resolve = [&](Points samples) {
    return find_by_differences(samples, centers, centers_max_abs, tie_tolerance, thread_pool);
  };
  if (x.cols() < kMinCodedColumns) return resolve(x);
  std::vector<Index> labels = x.visit(
      [&](auto view) { return find_by_codes(view, centers, centers_max_abs, thread_pool); });
  std::vector<Index> unresolved;
  bool has_uncoded = false;
  for (Index row = 0; row < labels.size(); ++row) {
    if (labels[row] < kUncodedLabel) continue;
    unresolved.push_back(row);
    has_uncoded |= labels[row] == kUncodedLabel;
  }
  if (unresolved.empty()) return labels;
  // An invalid sample must be reported with its index in `x`.
  if (has_uncoded || 2 * unresolved.size() > labels.size()) return resolve(x);
  const std::vector<Index> resolved = resolve(OwnedPoints(x, unresolved, thread_pool).points());
  for (size_t i = 0; i < unresolved.size(); ++i) labels[unresolved[i]] = resolved[i];
  return labels;
}

}  // namespace lowdim
