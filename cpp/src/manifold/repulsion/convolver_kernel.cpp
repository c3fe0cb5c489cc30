#include <optional>

#include "manifold/repulsion/fft_grid.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/repulsion/convolver_kernel.cpp"
#include <hwy/foreach_target.h>

#include "manifold/repulsion/pocketfft-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

#include "manifold/repulsion/grid_kernel-lanes.hpp"

/// The grid lines along one axis, in strips of `kLanes` interleaved lines.
struct Strips {
  float* values = nullptr;
  size_t length = 0;
  size_t line_count = 0;
  size_t stride = 0;
  size_t strip_stride = 0;

  size_t count() const { return ceil_div(line_count, kLanes); }
  float* at(size_t strip, size_t position) const {
    return values + strip * strip_stride + position * stride;
  }
};

/// The kernel is even along each axis, so a real FFT along each axis in turn diagonalizes the
/// convolution. Each pass zero-pads only its own lines to twice their length, which avoids
/// transforming all-zero lines, and writes the next axis's lines in strips. The last pass
/// multiplies by the spectrum and inverts its transform while the strip is in cache.
class FftConvolver final : public Convolver {
 public:
  void convolve(const InterpolationGrid& grid, float* values, ThreadPool& thread_pool) override {
    if (!grid_ || grid_->shape != grid.shape || grid_->cell_size != grid.cell_size)
      prepare_plans(grid, thread_pool);
    const size_t last = grid.dims - 1;
    passes_[0].values = values;
    for (size_t axis = 0; axis < last; ++axis) run_forward_pass<false>(axis, thread_pool);
    for_each_strip(last, thread_pool, [&](size_t strip, Floats* line) HWY_ATTR {
      transform_strip<false>(last, strip, line);
      const float* factors = spectrum_.data() + strip * (passes_[last].length + 1) * kLanes;
      for (size_t f = 0; f < 2 * passes_[last].length; ++f)
        line[f] = hn::Mul(line[f], hn::Load(kF32, factors + get_frequency(f) * kLanes));
      inverse_transform_strip(last, strip, line);
    });
    for (size_t axis = last; axis-- > 0;) run_inverse_pass(axis, thread_pool);
  }

 private:
  /// Half-complex layout: the DC term, followed by each frequency's cosine and sine coefficients.
  static size_t get_frequency(size_t coefficient) { return (coefficient + 1) / 2; }

  static void reserve_buffer(Matrix<float>& buffer, size_t size) {
    if (buffer.size() < size) buffer = Matrix<float>(size + size / 2);
  }

  HWY_NOINLINE void prepare_plans(const InterpolationGrid& grid, ThreadPool& thread_pool) {
    grid_ = grid;
    for (size_t axis = 0; axis < grid.dims; ++axis) {
      const size_t length = grid.shape[axis];
      const size_t size = grid.size() << axis;
      reserve_buffer(buffers_[axis], size);
      passes_[axis] = {buffers_[axis].data(), length, size / length,
                       axis == 0 ? size / length : kLanes, axis == 0 ? kLanes : length * kLanes};
      plans_[axis] = std::make_unique<RealPlan>(2 * length);
      corrections_[axis].resize(length + 1);
      for (size_t f = 0; f <= length; ++f)
        corrections_[axis][f] = compute_spectrum_correction(f, 2 * length);
    }
    lines_ = Matrix<float>(thread_pool.size(),
                           2 * kLanes * *std::max_element(grid.shape.begin(), grid.shape.end()));

    sample_kernel(grid, thread_pool);
    const size_t last = grid.dims - 1;
    const size_t frequency_count = passes_[last].length + 1;
    reserve_buffer(spectrum_, passes_[last].count() * frequency_count * kLanes);
    for (size_t axis = 0; axis < last; ++axis) run_forward_pass<true>(axis, thread_pool);
    for_each_strip(last, thread_pool, [&](size_t strip, Floats* line) HWY_ATTR {
      transform_strip<true>(last, strip, line);
      for (size_t f = 0; f < frequency_count; ++f) {
        hn::Store(line[f == 0 ? 0 : 2 * f - 1], kF32,
                  spectrum_.data() + (strip * frequency_count + f) * kLanes);
      }
    });
  }

  /// Evaluates the kernel at each node's distance from node 0.
  void sample_kernel(const InterpolationGrid& grid, ThreadPool& thread_pool) {
    const size_t length = grid.shape[grid.dims - 1];
    const size_t middle_length = grid.dims == 3 ? grid.shape[1] : 1;
    const Floats area = hn::Set(kF32, grid.cell_size * grid.cell_size);
    thread_pool.parallel_for(grid.size() / length, [&](size_t row, size_t) HWY_ATTR {
      const size_t outer = row / middle_length;
      const size_t inner = row % middle_length;
      const Floats row_offset_squared =
          hn::Set(kF32, static_cast<float>(outer * outer + inner * inner));
      for (size_t i = 0; i < length; i += kLanes) {
        const Floats column = hn::Iota(kF32, i);
        const Floats squared_distance =
            hn::Mul(hn::MulAdd(column, column, row_offset_squared), area);
        hn::Store(evaluate_kernel(grid, squared_distance), kF32,
                  passes_[0].values + row * length + i);
      }
    });
  }

  template <class Task>
  void for_each_strip(size_t axis, ThreadPool& thread_pool, const Task& task) {
    thread_pool.parallel_for(passes_[axis].count(), [&](size_t strip, size_t worker) HWY_ATTR {
      task(strip, reinterpret_cast<Floats*>(lines_.row(worker)));
    });
  }

  /// Charges are zero-padded. The kernel is mirrored, and each cosine coefficient is corrected and
  /// copied to the sine coefficient.
  template <bool kIsKernel>
  HWY_NOINLINE void transform_strip(size_t axis, size_t strip, Floats* line) const {
    const Strips pass = passes_[axis];
    const size_t length = pass.length;
    for (size_t i = 0; i < length; ++i)
      line[i] =
          pass.line_count == 1 ? hn::Set(kF32, *pass.at(0, i)) : hn::Load(kF32, pass.at(strip, i));
    for (size_t i = 0; i < length; ++i)
      line[length + i] = kIsKernel ? line[std::min(length - i, length - 1)] : hn::Zero(kF32);
    plans_[axis]->exec(reinterpret_cast<Lines*>(line), 1.0F, true);
    for (size_t coefficient = 0; kIsKernel && coefficient < 2 * length; ++coefficient) {
      line[coefficient] =
          coefficient > 0 && coefficient % 2 == 0
              ? line[coefficient - 1]
              : hn::Mul(line[coefficient],
                        hn::Set(kF32, corrections_[axis][get_frequency(coefficient)]));
    }
  }

  HWY_NOINLINE void inverse_transform_strip(size_t axis, size_t strip, Floats* line) const {
    const Strips pass = passes_[axis];
    plans_[axis]->exec(reinterpret_cast<Lines*>(line), 1.0F, false);
    for (size_t i = 0; i < pass.length; ++i) {
      if (pass.line_count == 1) {
        *pass.at(0, i) = hn::GetLane(line[i]);
      } else {
        hn::Store(line[i], kF32, pass.at(strip, i));
      }
    }
  }

  /// Transposes a strip's transforms to or from the next pass, where each frequency is one lane of
  /// a line.
  template <bool kForward>
  HWY_NOINLINE void transpose_strip(size_t axis, size_t strip, Floats* line) const {
    const Strips next = passes_[axis + 1];
    const size_t tile_count = 2 * passes_[axis].length / kLanes;
    const size_t lines_per_position = passes_[axis].line_count / next.length;
    float* next_lines[kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const size_t index = strip * kLanes + lane;
      next_lines[lane] =
          next.at(index % lines_per_position * tile_count, index / lines_per_position);
    }
    for (size_t s = 0; s < tile_count; ++s) {
      Floats tile[kLanes];
      LOWDIM_UNROLL
      for (size_t i = 0; i < kLanes; ++i)
        tile[i] =
            kForward ? line[s * kLanes + i] : hn::Load(kF32, next_lines[i] + s * next.strip_stride);
      transpose(kF32, tile);
      LOWDIM_UNROLL
      for (size_t i = 0; i < kLanes; ++i) {
        if constexpr (kForward) {
          hn::Store(tile[i], kF32, next_lines[i] + s * next.strip_stride);
        } else {
          line[s * kLanes + i] = tile[i];
        }
      }
    }
  }

  template <bool kIsKernel>
  void run_forward_pass(size_t axis, ThreadPool& thread_pool) {
    for_each_strip(axis, thread_pool, [&](size_t strip, Floats* line) HWY_ATTR {
      transform_strip<kIsKernel>(axis, strip, line);
      transpose_strip<true>(axis, strip, line);
    });
  }

  void run_inverse_pass(size_t axis, ThreadPool& thread_pool) {
    for_each_strip(axis, thread_pool, [&](size_t strip, Floats* line) HWY_ATTR {
      transpose_strip<false>(axis, strip, line);
      inverse_transform_strip(axis, strip, line);
    });
  }

  std::optional<InterpolationGrid> grid_;
  std::array<Strips, kMaxDims> passes_;
  std::array<Matrix<float>, kMaxDims> buffers_;
  std::array<std::unique_ptr<RealPlan>, kMaxDims> plans_;
  std::array<std::vector<float>, kMaxDims> corrections_;
  Matrix<float> spectrum_;
  /// A scratch buffer of one strip for each worker.
  Matrix<float> lines_;
};

std::unique_ptr<Convolver> make_convolver() {
  return std::make_unique<FftConvolver>();
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(make_convolver);
}  // namespace lowdim
#endif
