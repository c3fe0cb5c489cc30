#pragma once

#include "cluster/kmeans/codes.hpp"
#include "distance/metric_space.hpp"
#include "linalg/label_sums.hpp"
#include "matrix/float32_transform.hpp"

namespace lowdim {

/// A space's samples, converted to float32.
struct Float32Samples {
  /// Stores no samples. For a single pass, each block is converted while it is in cache.
  explicit Float32Samples(const MetricSpace& space);
  /// Stores their norms, and their values or, from `kMinCodedColumns` features on, their codes.
  Float32Samples(const MetricSpace& space, ThreadPool& thread_pool);

  /// Converts sample `row` into `out`, and returns its norm.
  float load(const MetricSpace& space, size_t row, float* out) const {
    return transform.load(space.points(), row, space.scale(), Norm::l2, out);
  }

  Float32Transform transform;
  Matrix<float> values;
  Matrix<std::int32_t> codes;
  /// Each sample's distance from the transform's center.
  Matrix<float> norms;
  /// The largest rounding error of the codes.
  float code_error = 0;
  /// The mean feature variance, in scaled units.
  double mean_variance = 0;
};

/// Writes the norms, and the values or codes, of the samples `rows` of `space`, and adds their
/// values to the padded row `sums`. Returns the largest rounding error of their codes.
extern const Kernel<float(const MetricSpace& space, Range rows, Float32Samples& samples,
                          float* sums)>
    store_samples;

/// The assignment step of Lloyd's algorithm, accelerated by triangle-inequality bounds.
///
/// Each sample has an upper bound on the distance to its assigned center, and a lower bound for the
/// other centers in each panel (Yinyang k-means, Ding et al., 2015; with one panel, Hamerly, 2010).
/// A panel is scanned only if its lower bound is at most the upper bound. Distances come from the
/// codes if there are any. Near ties are resolved in float32, and then in float64.
class YinyangAssigner {
 public:
  /// `centers` are scaled like the samples of `space`. Their initial positions determine the
  /// grouping into panels. For `tie_tolerance`, see `get_tie_tolerance`.
  YinyangAssigner(const MetricSpace& space, const Float32Samples& rows, MatrixView<double> centers,
                  double tie_tolerance, ThreadPool& thread_pool);

  /// Returns the label changes in sample order. The first call returns none.
  std::vector<LabelChange> assign(MatrixView<double> centers);
  /// Overrides the label of sample `row` until the next `assign`.
  void relabel(Index row, Index label);
  const std::vector<Index>& labels() const { return state_.labels; }

  static constexpr size_t kBlockSize = 512;
  /// The products of a sample's code with those of a panel's centers, as of `iteration`.
  struct PanelProducts {
    size_t iteration;
    std::int32_t values[kPanel];
  };
  /// The kernel's state. A center's slot is its lane index across the panels.
  struct State {
    const MetricSpace& space;
    const Float32Samples& samples;
    double tie_tolerance;
    std::vector<Index> label_at;
    std::vector<Index> slot_of;
    Matrix<double> centers;
    Matrix<float> float_centers;
    Panels<float> panels;
    /// Each center's shift in the last iteration, and the maximum shift in each panel.
    std::vector<float> drifts;
    std::vector<float> panel_drifts;
    std::vector<Index> labels;
    Matrix<float> upper;
    /// For each block of samples, `kBlockSize` lower bounds per panel.
    Matrix<float> lower;
    CenterCodes center_codes;
    /// One row per sample. It is empty unless it is much smaller than the codes.
    Matrix<PanelProducts> cached_products;
    /// By slot, the last iteration whose center differed from the previous one. The first is 1.
    std::vector<size_t> move_iterations;
    size_t iteration = 0;
    /// False without codes, or if a center is too distant to have one.
    bool use_codes = false;
    bool assigned = false;
  };

 private:
  State state_;
  PerWorker<Matrix<float>> buffers_;
  ThreadPool& thread_pool_;
};

/// Updates the labels and bounds of the samples `rows`, and appends the label changes to `changes`.
/// If their float32 values are not stored, those that it needs pass through `buffer`.
extern const Kernel<void(YinyangAssigner::State& state, Range rows, Matrix<float>& buffer,
                         std::vector<LabelChange>& changes)>
    assign_block;

}  // namespace lowdim
