#include "cluster/kmeans/assigner.hpp"
#include "cluster/kmeans/codes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cluster/kmeans/codes_kernel.cpp"
#include <hwy/foreach_target.h>

#include "cluster/kmeans/codes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

float encode_direction(const float* values, size_t cols, float norm, std::int32_t* code) {
  return write_code(values, cols, norm, code);
}

/// Reading several rows at once hides the latency of memory, and of each row's sum.
constexpr size_t kInterleavedRows = 4;

/// `Float32Transform::load` for up to `kInterleavedRows` rows.
template <class T>
HWY_NOINLINE void convert_rows(MatrixView<T> x, double scale, const Float32Transform& transform,
                               float* out, float* norms) {
  const Doubles factor = constant(transform.factor());
  const double* center = transform.center().data();
  Doubles sums[kInterleavedRows];
  std::fill_n(sums, kInterleavedRows, hn::Zero(kF64));
  for_each_vector(x.cols, [=, &sums](size_t col, size_t lane_count) HWY_ATTR {
    LOWDIM_UNROLL
    for (size_t r = 0; r < kInterleavedRows; ++r) {
      const size_t offset = std::min(r, x.rows - 1) * x.cols + col;
      const Doubles value = factor * hn::MulSub(load_doubles(x.data + offset, lane_count),
                                                constant(scale), load_doubles(center + col));
      store_doubles(value, out + offset, lane_count);
      sums[r] = hn::MulAdd(value, value, sums[r]);
    }
  });
  LOWDIM_UNROLL
  for (size_t r = 0; r < kInterleavedRows; ++r)
    norms[std::min(r, x.rows - 1)] = static_cast<float>(std::sqrt(hn::ReduceSum(kF64, sums[r])));
}

float store_samples(const MetricSpace& space, Range rows, Float32Samples& samples, float* sums) {
  const size_t cols = space.points().cols();
  const bool is_coded = samples.codes.rows() > 0;
  Matrix<float> buffer(is_coded ? kInterleavedRows : 0, cols);
  float max_error = 0;
  for (size_t first = rows.begin; first < rows.end; first += kInterleavedRows) {
    const Range batch{first, std::min(first + kInterleavedRows, rows.end)};
    float* values = is_coded ? buffer.data() : samples.values.row(first);
    space.points().visit([&](auto view) HWY_ATTR {
      convert_rows(slice_rows(view, batch), space.scale(), samples.transform, values,
                   samples.norms.row(first));
    });
    for (size_t row = batch.begin; row < batch.end; ++row, values += cols) {
      for (size_t col = 0; col < cols; col += kLanes) {
        hn::Store(hn::Load(kF32, sums + col) + hn::LoadN(kF32, values + col, cols - col), kF32,
                  sums + col);
      }
      if (!is_coded) continue;
      max_error =
          std::max(max_error, write_code(values, cols, samples.norms[row], samples.codes.row(row)));
    }
  }
  return max_error;
}

void estimate_squared_distances(MatrixView<std::int32_t> codes, const float* norms,
                                const CenterCodes& centers, float* out) {
  const size_t center_count = centers.rows.rows();
  for (size_t first = 0; first < codes.rows; first += kTileRows) {
    const std::int32_t* rows[2 * kTileRows];
    for (size_t r = 0; r < 2 * kTileRows; ++r)
      rows[r] = codes.row(std::min(first + r, codes.rows - 1));
    std::int32_t products[kTileRows * kPanel];
    multiply_by_rows(rows, centers, Range{0, center_count}, products);
    for (size_t row = first; row < std::min(first + kTileRows, codes.rows); ++row) {
      for (size_t slot = 0; slot < center_count; ++slot) {
        const std::int32_t product = products[(row - first) * kPanel + slot] - centers.product_bias;
        const float cosine = static_cast<float>(product) * (1 / kCodeLength / kCodeLength);
        out[slot * codes.rows + row] =
            std::max(centers.squared_norms[slot] +
                         norms[row] * (norms[row] - 2 * cosine * centers.norms[slot]),
                     0.0F);
      }
    }
  }
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(encode_direction);
LOWDIM_KERNEL(store_samples);
LOWDIM_KERNEL(estimate_squared_distances);
}  // namespace lowdim
#endif
