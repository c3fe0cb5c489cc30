#include "linalg/product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/product_kernel.cpp"
#include <hwy/foreach_target.h>

#include "linalg/tile-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

template <class D>
HWY_NOINLINE void convert_to_poincare_distances(D d, hn::TFromD<D>* values, size_t count) {
  for (size_t index = 0; index < count; index += hn::Lanes(d)) {
    const auto t = hn::LoadN(d, values + index, count - index);
    const auto half = hn::Add(t, hn::Sqrt(hn::MulAdd(t, t, t)));
    hn::StoreN(hn::Log1p(d, hn::Add(half, half)), d, values + index, count - index);
  }
}

/// Applies `kOp` to each row of `left` and the first `count` points of a panel, which must fit in
/// `kVectors` vectors.
template <class Term, PairwiseOp kOp, size_t kVectors, class T>
HWY_NOINLINE void compute_panel(MatrixView<T> left, const T* panel, size_t count, T* out,
                                size_t stride) {
  const hn::ScalableTag<T> d;
  constexpr size_t kLaneCount = hn::MaxLanes(d);
  const size_t item_count = left.cols - (kOp == PairwiseOp::weighted ? 1 : 0);
  for (size_t first = 0; first < left.rows; first += kTileRows) {
    const T* rows[kTileRows];
    for (size_t r = 0; r < kTileRows; ++r) rows[r] = left.row(std::min(first + r, left.rows - 1));
    tile_with_partial_sums<Term, kVectors>(
        rows, panel, item_count, [&](size_t r, const hn::Vec<decltype(d)>* sums) HWY_ATTR {
          if (first + r >= left.rows) return;
          T* destination = out + (first + r) * stride;
          LOWDIM_UNROLL
          for (size_t v = 0; v < kVectors; ++v) {
            auto value = kOp == PairwiseOp::l2 ? hn::Sqrt(sums[v]) : sums[v];
            if constexpr (kOp == PairwiseOp::weighted) {
              const auto weights =
                  hn::Load(d, panel + item_count * Panels<T>::kWidth + v * kLaneCount);
              value = hn::Mul(value, hn::Mul(weights, hn::Set(d, rows[r][item_count])));
            }
            if (count >= kVectors * kLaneCount) {
              hn::StoreU(value, d, destination + v * kLaneCount);
            } else if (v * kLaneCount < count) {
              hn::StoreN(value, d, destination + v * kLaneCount, count - v * kLaneCount);
            }
          }
        });
  }
}

template <class Term, PairwiseOp kOp, class T>
void compute_tiles(MatrixView<T> left, const Panels<T>& right, Range range, T* out, size_t stride) {
  constexpr size_t kWidth = Panels<T>::kWidth;
  for (size_t col = range.begin; col < range.end; col += kWidth) {
    (range.end - col > kWidth / 2
         ? compute_panel<Term, kOp, kPanelVectors, T>
         : compute_panel<Term, kOp, kPanelVectors / 2, T>)(left, right.panel(col / kWidth),
                                                           range.end - col, out + col - range.begin,
                                                           stride);
  }
}

template <class T>
void compute_pairwise_typed(PairwiseOp pairwise_op, MatrixView<T> left, const Panels<T>& right,
                            Range range, T* out, size_t stride) {
  switch (pairwise_op) {
    case PairwiseOp::product:
      return compute_tiles<DotOp<T>, PairwiseOp::product>(left, right, range, out, stride);
    case PairwiseOp::l1:
      return compute_tiles<DifferenceOp<T, Norm::l1>, PairwiseOp::l1>(left, right, range, out,
                                                                      stride);
    case PairwiseOp::l2_squared:
      return compute_tiles<DifferenceOp<T, Norm::l2>, PairwiseOp::l2_squared>(left, right, range,
                                                                              out, stride);
    case PairwiseOp::l2:
      return compute_tiles<DifferenceOp<T, Norm::l2>, PairwiseOp::l2>(left, right, range, out,
                                                                      stride);
    case PairwiseOp::linf:
      return compute_tiles<DifferenceOp<T, Norm::linf>, PairwiseOp::linf>(left, right, range, out,
                                                                          stride);
    case PairwiseOp::weighted:
    case PairwiseOp::ball:
      compute_tiles<DifferenceOp<T, Norm::l2>, PairwiseOp::weighted>(left, right, range, out,
                                                                     stride);
      for (size_t row = 0; pairwise_op == PairwiseOp::ball && row < left.rows; ++row)
        convert_to_poincare_distances(hn::ScalableTag<T>(), out + row * stride, range.size());
  }
}

void compute_pairwise_float(PairwiseOp pairwise_op, MatrixView<float> left,
                            const Panels<float>& right, Range range, float* out, size_t stride) {
  compute_pairwise_typed(pairwise_op, left, right, range, out, stride);
}

void compute_pairwise_double(PairwiseOp pairwise_op, MatrixView<double> left,
                             const Panels<double>& right, Range range, double* out, size_t stride) {
  compute_pairwise_typed(pairwise_op, left, right, range, out, stride);
}

/// Transposes a square of one vector's width. The loads place the 128-bit blocks, so no shuffle
/// crosses them.
HWY_INLINE void transpose_square(const float* source, size_t source_stride, float* out,
                                 size_t stride) {
  LOWDIM_UNROLL
  for (size_t col = 0; col < kLanes; col += 4) {
    Floats columns[4];
    gather_segments<4>(source + col, [=](size_t row) { return row * source_stride; }, columns);
    LOWDIM_UNROLL
    for (size_t i = 0; i < 4; ++i) hn::StoreU(columns[i], kF32, out + (col + i) * stride);
  }
}

HWY_INLINE void transpose_square(const double* source, size_t source_stride, double* out,
                                 size_t stride) {
  const auto get_offset = [=](size_t block) { return 4 * block * source_stride; };
  const auto load_alternate_rows = [&](const double* first) HWY_ATTR {
    return hn::BitCast(
        kF64, load_segments<4>(kF32, reinterpret_cast<const float*>(first), get_offset, 0));
  };
  LOWDIM_UNROLL
  for (size_t col = 0; col < kDoubleLanes; col += 2) {
    const Doubles even = load_alternate_rows(source + col);
    const Doubles odd = load_alternate_rows(source + source_stride + col);
    hn::StoreU(hn::InterleaveLower(kF64, even, odd), kF64, out + col * stride);
    hn::StoreU(hn::InterleaveUpper(kF64, even, odd), kF64, out + (col + 1) * stride);
  }
}

template <class T>
void transpose_typed(MatrixView<T> matrix, Range cols, T* out, size_t stride) {
  const hn::ScalableTag<T> d;
  constexpr size_t kBlockSize = hn::MaxLanes(d);
  const auto transpose_block = [=](size_t row, size_t col, size_t height, size_t width) HWY_ATTR {
    hn::Vec<decltype(d)> block[kBlockSize];
    LOWDIM_UNROLL
    for (size_t i = 0; i < kBlockSize; ++i)
      block[i] = hn::LoadN(d, matrix.row(row + std::min(i, height - 1)) + col, width);
    transpose(d, block);
    LOWDIM_UNROLL
    for (size_t i = 0; i < kBlockSize; ++i) {
      T* destination = out + (col - cols.begin + i) * stride + row;
      if (i < width)
        height == kBlockSize ? hn::StoreU(block[i], d, destination)
                             : hn::StoreN(block[i], d, destination, height);
    }
  };
  for (size_t col = cols.begin; col < cols.end; col += kBlockSize) {
    size_t row = 0;
    for (; col + kBlockSize <= cols.end && row + kBlockSize <= matrix.rows; row += kBlockSize)
      transpose_square(matrix.row(row) + col, matrix.cols, out + (col - cols.begin) * stride + row,
                       stride);
    for (; row < matrix.rows; row += kBlockSize)
      transpose_block(row, col, std::min(kBlockSize, matrix.rows - row),
                      std::min(kBlockSize, cols.end - col));
  }
}

void transpose_columns(Points matrix, Range cols, void* out, size_t stride) {
  matrix.visit([&](auto view) {
    transpose_typed(view, cols, static_cast<ValueOf<decltype(view)>*>(out), stride);
  });
}

double dot(const double* a, const double* b, size_t count) {
  constexpr size_t kVectors = 4;
  Doubles sums[kVectors] = {hn::Zero(kF64), hn::Zero(kF64), hn::Zero(kF64), hn::Zero(kF64)};
  size_t i = 0;
  for (; i + kVectors * kDoubleLanes <= count; i += kVectors * kDoubleLanes) {
    LOWDIM_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      sums[v] = hn::MulAdd(load_doubles(a + i + v * kDoubleLanes),
                           load_doubles(b + i + v * kDoubleLanes), sums[v]);
    }
  }
  for (; i < count; i += kDoubleLanes)
    sums[0] = hn::MulAdd(load_doubles(a + i, count - i), load_doubles(b + i, count - i), sums[0]);
  return hn::ReduceSum(kF64, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

void axpy(double factor, const double* values, size_t count, double* sums) {
  for_each_vector(count, [&](size_t i, size_t lane_count) HWY_ATTR {
    store_doubles(hn::MulAdd(hn::Set(kF64, factor), load_doubles(values + i, lane_count),
                             load_doubles(sums + i, lane_count)),
                  sums + i, lane_count);
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(compute_pairwise_float);
LOWDIM_KERNEL(compute_pairwise_double);
LOWDIM_KERNEL(transpose_columns);
LOWDIM_KERNEL(dot);
LOWDIM_KERNEL(axpy);
}  // namespace lowdim
#endif
