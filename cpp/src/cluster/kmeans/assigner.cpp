#include "cluster/kmeans/assigner.hpp"

#include "base/validation.hpp"
#include "distance/ordering.hpp"

namespace lowdim {
namespace {

Matrix<float> make_lower_bounds(size_t rows, size_t centers) {
  const size_t panels = ceil_div(centers, kPanel);
  require_memory("k-means with this n_clusters", 4.0 * static_cast<double>(rows * panels));
  return make_filled_matrix(ceil_div(rows, YinyangAssigner::kBlockSize),
                            panels * YinyangAssigner::kBlockSize, 0.0F);
}

Matrix<YinyangAssigner::PanelProducts> make_product_cache(const Matrix<std::int32_t>& codes,
                                                          size_t center_count) {
  const size_t panel_count = ceil_div(center_count, kPanel);
  const bool is_small = 16 * kPanel * panel_count <= codes.cols();
  return make_filled_matrix(is_small ? codes.rows() : 0, panel_count,
                            YinyangAssigner::PanelProducts{});
}

}  // namespace

Float32Samples::Float32Samples(const MetricSpace& space)
    : transform(space.points(), space.scale(), space.max_abs()) {}

Float32Samples::Float32Samples(const MetricSpace& space, ThreadPool& thread_pool)
    : Float32Samples(space) {
  constexpr size_t kBlockSize = 512;
  const size_t row_count = space.points().rows();
  const size_t cols = space.points().cols();
  const bool is_coded = cols >= kMinCodedColumns;
  values = Matrix<float>(is_coded ? 0 : row_count, cols);
  codes = make_codes(is_coded ? row_count : 0, cols);
  norms = Matrix<float>(row_count);
  const auto n = static_cast<double>(row_count);
  Matrix<float> sums =
      make_filled_matrix(ceil_div(row_count, kBlockSize), round_up(cols, kMaxLanes), 0.0F);
  std::vector<float> code_errors(sums.rows());
  double variance = thread_pool.parallel_sum(row_count, kBlockSize, [&](Range rows, size_t) {
    const size_t block = rows.begin / kBlockSize;
    code_errors[block] = store_samples(space, rows, *this, sums.row(block));
    double squares = 0;
    for (size_t row = rows.begin; row < rows.end; ++row) squares += double{norms[row]} * norms[row];
    return squares / n;
  });
  code_error = *std::max_element(code_errors.begin(), code_errors.end());
  for (size_t col = 0; col < cols; ++col) {
    double mean = 0;
    for (size_t block = 0; block < sums.rows(); ++block) mean += sums.row(block)[col] / n;
    variance -= mean * mean;
  }
  mean_variance =
      std::max(variance, 0.0) / static_cast<double>(cols) / transform.factor() / transform.factor();
}

YinyangAssigner::YinyangAssigner(const MetricSpace& space, const Float32Samples& rows,
                                 MatrixView<double> centers, double tie_tolerance,
                                 ThreadPool& thread_pool)
    : state_{space,
             rows,
             tie_tolerance,
             order_by_farthest_pair_splits(centers, thread_pool),
             std::vector<Index>(centers.rows),
             make_filled_matrix(centers.rows, centers.cols, 0.0),
             Matrix<float>(centers.rows, centers.cols),
             Panels<float>(centers.rows, centers.cols),
             std::vector<float>(centers.rows),
             std::vector<float>(ceil_div(centers.rows, kPanel)),
             std::vector<Index>(space.points().rows()),
             make_filled_matrix(round_up(space.points().rows(), kBlockSize), 1, kInfinity<float>),
             make_lower_bounds(space.points().rows(), centers.rows),
             CenterCodes(centers.rows, centers.cols),
             make_product_cache(rows.codes, centers.rows),
             std::vector<size_t>(centers.rows, 1)},
      buffers_(thread_pool),
      thread_pool_(thread_pool) {
  for (Index slot = 0; slot < centers.rows; ++slot) state_.slot_of[state_.label_at[slot]] = slot;
  float* last_panel = state_.panels.panel(state_.panels.count() - 1);
  std::fill(last_panel + (centers.rows - 1) % kPanel + 1, last_panel + kPanel, kInfinity<float>);
}

std::vector<LabelChange> YinyangAssigner::assign(MatrixView<double> centers) {
  const Float32Transform& transform = state_.samples.transform;
  const bool has_codes = state_.samples.codes.rows() > 0;
  ++state_.iteration;
  // Sixteen lanes of a panel share each cache line.
  thread_pool_.parallel_for_blocks(centers.rows, kMaxLanes, [&](Range slots, size_t) {
    for (size_t slot = slots.begin; slot < slots.end; ++slot) {
      const Index label = state_.label_at[slot];
      double* stored_center = state_.centers.row(label);
      axpy(-1.0, centers.row(label), centers.cols, stored_center);
      const double drift =
          std::sqrt(dot(stored_center, stored_center, centers.cols)) * transform.factor();
      state_.drifts[label] = static_cast<float>(std::min(drift * (1 + 1e-6), 1e30));
      if (drift > 0) state_.move_iterations[slot] = state_.iteration;
      std::copy_n(centers.row(label), centers.cols, stored_center);
      float* values = state_.float_centers.row(label);
      const float norm = transform.load(centers, label, 1, Norm::l2, values);
      if (has_codes) state_.center_codes.set_center(slot, values, centers.cols, norm);
    }
    // A band of features stays in cache while all lanes are written.
    float* lanes = state_.panels.panel(slots.begin / kPanel) + slots.begin % kPanel;
    for (size_t first = 0; first < centers.cols; first += 64) {
      for (size_t lane = 0; lane < slots.size(); ++lane) {
        const float* values = state_.float_centers.row(state_.label_at[slots.begin + lane]);
        for (size_t col = first; col < std::min(first + 64, centers.cols); ++col)
          lanes[col * kPanel + lane] = values[col];
      }
    }
  });
  std::fill(state_.panel_drifts.begin(), state_.panel_drifts.end(), 0.0F);
  for (size_t slot = 0; slot < centers.rows; ++slot) {
    float& max_drift = state_.panel_drifts[slot / kPanel];
    max_drift = std::max(max_drift, state_.drifts[state_.label_at[slot]]);
  }
  state_.use_codes = has_codes && state_.center_codes.is_usable();
  if (state_.use_codes) state_.center_codes.tighten_error_bound(state_.samples.code_error);

  const size_t row_count = state_.labels.size();
  const size_t buffer_rows =
      std::min(round_up(ceil_div(1 << 16, centers.cols), kMaxLanes), kBlockSize);
  std::vector<std::vector<LabelChange>> blocks(state_.lower.rows());
  thread_pool_.parallel_for_blocks(row_count, kBlockSize, [&](Range rows, size_t worker) {
    Matrix<float>& buffer = buffers_[worker];
    if (state_.samples.values.rows() == 0 && buffer.rows() == 0)
      buffer = Matrix<float>(std::min(row_count, buffer_rows), centers.cols);
    assign_block(state_, rows, buffer, blocks[rows.begin / kBlockSize]);
  });
  std::vector<LabelChange> changes;
  state_.assigned = true;
  for (const auto& block : blocks) changes.insert(changes.end(), block.begin(), block.end());
  return changes;
}

void YinyangAssigner::relabel(Index row, Index label) {
  state_.labels[row] = label;
  state_.upper[row] = kInfinity<float>;
  for (size_t panel = 0; panel < state_.panels.count(); ++panel)
    state_.lower.row(row / kBlockSize)[panel * kBlockSize + row % kBlockSize] = 0;
}

}  // namespace lowdim
