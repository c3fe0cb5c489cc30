#include <hwy/cache_control.h>

#include <array>
#include <functional>

#include "linalg/thin_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/thin_product_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// With `kThinWidth` vectors, this many rows fill the 16 registers of AVX2.
constexpr size_t kThinRows = 3;

/// Pointers to `kCount` rows from index `first`. The last row repeats, if there are too few.
template <size_t kCount, class T>
HWY_INLINE std::array<const T*, kCount> get_rows(MatrixView<T> matrix, size_t first) {
  std::array<const T*, kCount> rows;
  for (size_t i = 0; i < kCount; ++i) rows[i] = matrix.row(std::min(first + i, matrix.rows - 1));
  return rows;
}

/// Adds the dot products over `cols` of one tile of rows and vectors to `out`.
HWY_INLINE void add_dot_products(MatrixView<double> rows, size_t first_row,
                                 MatrixView<double> vectors, size_t first_vector, Range cols,
                                 double* out) {
  const auto left = get_rows<kThinRows>(rows, first_row);
  const auto right = get_rows<kThinWidth>(vectors, first_vector);
  Doubles sums[kThinRows * kThinWidth];
  LOWDIM_UNROLL
  for (Doubles& sum : sums) sum = hn::Zero(kF64);
  size_t col = cols.begin;
  for (; col + kDoubleLanes <= cols.end; col += kDoubleLanes) {
    LOWDIM_UNROLL
    for (size_t i = 0; i < kThinRows * kThinWidth; ++i) {
      sums[i] = hn::MulAdd(load_doubles(left[i % kThinRows] + col),
                           load_doubles(right[i / kThinRows] + col), sums[i]);
    }
  }
  LOWDIM_UNROLL
  for (size_t i = 0; i < kThinRows * kThinWidth; ++i) {
    const size_t row = first_row + i % kThinRows;
    const size_t vector = first_vector + i / kThinRows;
    if (row < rows.rows && vector < vectors.rows)
      out[row * vectors.rows + vector] += hn::ReduceSum(kF64, sums[i]);
  }
}

void compute_dot_products(MatrixView<double> rows, MatrixView<double> vectors, double* out) {
  constexpr size_t kBlockColumns = 2048;
  const size_t vectorized_cols = rows.cols / kDoubleLanes * kDoubleLanes;
  for (size_t row = 0; row < rows.rows; ++row) {
    for (size_t vector = 0; vector < vectors.rows; ++vector) {
      out[row * vectors.rows + vector] =
          std::inner_product(rows.row(row) + vectorized_cols, rows.row(row + 1),
                             vectors.row(vector) + vectorized_cols, 0.0);
    }
  }
  for (size_t col = 0; col < vectorized_cols; col += kBlockColumns) {
    const Range cols{col, std::min(vectorized_cols, col + kBlockColumns)};
    for (size_t row = 0; row < rows.rows; row += kThinRows) {
      for (size_t vector = 0; vector < vectors.rows; vector += kThinWidth)
        add_dot_products(rows, row, vectors, vector, cols, out);
    }
  }
}

void add_weighted_rows(MatrixView<double> weights, MatrixView<double> rows, Range cols,
                       Matrix<double>& sums) {
  constexpr size_t kRows = 8;
  for (size_t first = 0; first < rows.rows; first += kRows) {
    const auto terms = get_rows<kRows>(rows, first);
    for (size_t vector = 0; vector < weights.rows; ++vector) {
      Doubles factors[kRows];
      LOWDIM_UNROLL
      for (size_t r = 0; r < kRows; ++r)
        factors[r] = constant(first + r < rows.rows ? weights.row(vector)[first + r] : 0);
      double* out = sums.row(vector);
      for_each_vector(cols.size(), [&](size_t offset, size_t lane_count) HWY_ATTR {
        const size_t col = cols.begin + offset;
        Doubles sum = load_doubles(out + col, lane_count);
        LOWDIM_UNROLL
        for (size_t r = 0; r < kRows; ++r)
          sum = hn::MulAdd(factors[r], load_doubles(terms[r] + col, lane_count), sum);
        store_doubles(sum, out + col, lane_count);
      });
    }
  }
}

/// Multiplies vectors by a block of rows and then by its transpose, while the block is in the
/// cache. Both steps prefetch the next block, so that reading memory overlaps with the arithmetic.
template <class T>
class GramProduct {
 public:
  static constexpr size_t kBlockRows = 4 * kThinRows;

  GramProduct(const double* center, double factor, MatrixView<double> vectors)
      : factor_(static_cast<T>(factor)),
        vectorized_cols_(vectors.cols / kStep * kStep),
        // The padding prevents cache set conflicts between the rows.
        state_(2 * kThinWidth + 1, round_up(vectors.cols, 1024) + 80) {
    std::fill(state_.row(vectors.rows), state_.row(2 * kThinWidth), T{0});
    std::copy_n(center, vectors.cols, state_.row(2 * kThinWidth));
    for (size_t v = 0; v < vectors.rows; ++v) {
      std::transform(vectors.row(v), vectors.row(v + 1), state_.row(v),
                     [factor](double value) { return static_cast<T>(value * factor); });
    }
  }

  void add_block(MatrixView<T> block) {
    prefetched_ = reinterpret_cast<const char*>(block.row(block.rows));
    compute_scores(block);
    add_scored_rows(block);
  }

  const T* get_sums(size_t vector) const { return state_.row(kThinWidth + vector); }

 private:
  static constexpr hn::ScalableTag<T> kTag{};
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  static constexpr size_t kLaneCount = hn::MaxLanes(kTag);
  static constexpr size_t kStep = kThinRows * kLaneCount;
  static constexpr size_t kTileSize = kThinRows * kThinWidth;

  /// An iteration of either step reads `kStep` values, and prefetches half as many. They are split
  /// among several streams, which memory delivers faster than one.
  static constexpr size_t kStreamCount = kThinRows;
  static HWY_INLINE void prefetch_next(const char*& address, size_t stream_bytes) {
    LOWDIM_UNROLL
    for (size_t stream = 0; stream < kStreamCount; ++stream)
      hwy::Prefetch(address + stream * stream_bytes);
    address += kStep * sizeof(T) / 2 / kStreamCount;
  }
  static size_t get_stream_bytes(MatrixView<T> block) {
    return kBlockRows / kStreamCount * block.cols * sizeof(T);
  }

  HWY_NOINLINE void compute_scores(MatrixView<T> block) {
    constexpr size_t kBlockColumns = 2048 / sizeof(T);
    const T* center = state_.row(2 * kThinWidth);
    const auto vectors = get_rows<kThinWidth>(state_.view(), 0);
    const char* address = prefetched_;
    Vector totals[kBlockRows / kThinRows][kTileSize];
    for (auto& tile : totals) std::fill_n(tile, kTileSize, hn::Zero(kTag));
    for (size_t first = 0; first < vectorized_cols_; first += kBlockColumns) {
      const size_t end = std::min(vectorized_cols_, first + kBlockColumns);
      for (size_t row = 0; row < block.rows; row += kThinRows) {
        const auto rows = get_rows<kThinRows>(block, row);
        Vector sums[kTileSize];
        LOWDIM_UNROLL
        for (Vector& sum : sums) sum = hn::Zero(kTag);
        for (size_t col = first; col < end; col += kLaneCount) {
          prefetch_next(address, get_stream_bytes(block));
          // The differences come first and are negated, so that the rows are memory operands and
          // the center's register is free for the vectors. Otherwise an accumulator spills.
          Vector negated[kThinRows];
          LOWDIM_UNROLL
          for (size_t r = 0; r < kThinRows; ++r)
            negated[r] = hn::Load(kTag, center + col) - hn::LoadU(kTag, rows[r] + col);
          LOWDIM_UNROLL
          for (size_t i = 0; i < kTileSize; ++i) {
            sums[i] = hn::NegMulAdd(negated[i % kThinRows],
                                    hn::Load(kTag, vectors[i / kThinRows] + col), sums[i]);
          }
        }
        LOWDIM_UNROLL
        for (size_t i = 0; i < kTileSize; ++i) totals[row / kThinRows][i] += sums[i];
      }
    }
    prefetched_ = address;
    for (size_t row = 0; row < block.rows; ++row) {
      for (size_t v = 0; v < kThinWidth; ++v) {
        T score = hn::ReduceSum(kTag, totals[row / kThinRows][v * kThinRows + row % kThinRows]);
        for (size_t col = vectorized_cols_; col < block.cols; ++col)
          score += (block.row(row)[col] - center[col]) * vectors[v][col];
        scores_[row][v] = score * factor_;
      }
    }
  }

  HWY_NOINLINE void add_scored_rows(MatrixView<T> block) {
    const T* center = state_.row(2 * kThinWidth);
    T* totals = state_.row(kThinWidth);
    const size_t stride = state_.cols();
    const char* address = prefetched_;
    for (size_t col = 0; col < vectorized_cols_; col += kStep) {
      Vector sums[kTileSize];
      LOWDIM_UNROLL
      for (size_t i = 0; i < kTileSize; ++i)
        sums[i] =
            hn::Load(kTag, totals + i / kThinRows * stride + col + i % kThinRows * kLaneCount);
      for (size_t row = 0; row < block.rows; ++row) {
        prefetch_next(address, get_stream_bytes(block));
        LOWDIM_UNROLL
        for (size_t i = 0; i < kTileSize; ++i) {
          const size_t first = col + i % kThinRows * kLaneCount;
          sums[i] =
              hn::MulAdd(hn::LoadU(kTag, block.row(row) + first) - hn::Load(kTag, center + first),
                         hn::Set(kTag, scores_[row][i / kThinRows]), sums[i]);
        }
      }
      LOWDIM_UNROLL
      for (size_t i = 0; i < kTileSize; ++i)
        hn::Store(sums[i], kTag,
                  totals + i / kThinRows * stride + col + i % kThinRows * kLaneCount);
    }
    for (size_t row = 0; row < block.rows; ++row) {
      for (size_t v = 0; v < kThinWidth; ++v) {
        for (size_t col = vectorized_cols_; col < block.cols; ++col)
          totals[v * stride + col] += (block.row(row)[col] - center[col]) * scores_[row][v];
      }
    }
  }

  T factor_;
  size_t vectorized_cols_;
  /// The scaled vectors, their sums, and the center.
  Matrix<T> state_;
  T scores_[kBlockRows][kThinWidth] = {};
  const char* prefetched_ = nullptr;
};

template <class T>
void add_typed_gram_products(MatrixView<T> x, const double* center, double factor,
                             MatrixView<double> vectors, Matrix<double>& sums) {
  GramProduct<T> product(center, factor, vectors);
  for (size_t row = 0; row < x.rows; row += product.kBlockRows)
    product.add_block(slice_rows(x, {row, std::min(x.rows, row + product.kBlockRows)}));
  for (size_t v = 0; v < vectors.rows; ++v)
    std::transform(sums.row(v), sums.row(v + 1), product.get_sums(v), sums.row(v), std::plus<>());
}

void add_gram_products(Points x, const double* center, double factor, MatrixView<double> vectors,
                       Matrix<double>& sums) {
  x.visit([&](auto view) { add_typed_gram_products(view, center, factor, vectors, sums); });
}

/// The rows of row-major input that are read together, while the next ones are prefetched.
constexpr size_t kProjectionBlockRows = 16;

/// The number of columns that are read together.
constexpr size_t kBandWidth = std::max<size_t>(kDoubleLanes, 4);

/// Loads a band of centered columns from `col` on, with the samples from `row` on in the lanes.
/// Only a band that `kIsPartial` may extend past the matrix.
template <Layout kLayout, bool kIsPartial, class T>
HWY_INLINE void load_band(MatrixView<T> x, size_t row, size_t col, const double* center,
                          Doubles* band) {
  const auto clamp = [](size_t index, size_t limit) {
    return kIsPartial ? std::min(index, limit) : index;
  };
  LOWDIM_UNROLL
  for (size_t first = 0; first < kBandWidth; first += kDoubleLanes) {
    LOWDIM_UNROLL
    for (size_t i = first; i < first + kDoubleLanes; ++i) {
      if constexpr (kLayout == Layout::column_major) {
        const size_t offset = clamp(row, x.rows);
        band[i] = load_doubles(x.data + clamp(col + i, x.cols - 1) * x.rows + offset,
                               clamp(kDoubleLanes, x.rows - offset)) -
                  constant(center[col + i]);
      } else {
        const size_t offset = clamp(col + first, x.cols);
        const T* values = x.row(clamp(row + i - first, x.rows - 1)) + offset;
        if (first == 0) hwy::Prefetch(values + kProjectionBlockRows * x.cols);
        band[i] = load_doubles(values, clamp(kDoubleLanes, x.cols - offset)) -
                  load_doubles(center + col + first);
      }
    }
    if constexpr (kLayout == Layout::row_major) transpose(kF64, band + first);
  }
}

template <Layout kLayout, class T>
HWY_NOINLINE void project_block(MatrixView<T> x, Range rows, const double* center,
                                MatrixView<double> axes, double* sums, size_t stride) {
  constexpr size_t kVectors = 2;
  for (size_t col = 0; col < x.cols; col += kBandWidth) {
    for (size_t row = rows.begin; row < rows.end; row += kVectors * kDoubleLanes) {
      const bool is_partial = col + kBandWidth > x.cols || row + kVectors * kDoubleLanes > x.rows;
      Doubles bands[kVectors][kBandWidth];
      LOWDIM_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        is_partial ? load_band<kLayout, true>(x, row + v * kDoubleLanes, col, center, bands[v])
                   : load_band<kLayout, false>(x, row + v * kDoubleLanes, col, center, bands[v]);
      }
      for (size_t axis = 0; axis < axes.rows; ++axis) {
        double* out = sums + axis * stride + row - rows.begin;
        Doubles totals[kVectors];
        LOWDIM_UNROLL
        for (size_t v = 0; v < kVectors; ++v) totals[v] = hn::Load(kF64, out + v * kDoubleLanes);
        LOWDIM_UNROLL
        for (size_t i = 0; i < kBandWidth; ++i) {
          const Doubles weight = constant(axes.row(axis)[col + i]);
          LOWDIM_UNROLL
          for (size_t v = 0; v < kVectors; ++v)
            totals[v] = hn::MulAdd(bands[v][i], weight, totals[v]);
        }
        LOWDIM_UNROLL
        for (size_t v = 0; v < kVectors; ++v) hn::Store(totals[v], kF64, out + v * kDoubleLanes);
      }
    }
  }
}

void add_projections(Points x, Layout layout, Range rows, const double* center,
                     MatrixView<double> axes, Matrix<double>& sums) {
  x.visit([&](auto view) {
    if (layout == Layout::column_major)
      return project_block<Layout::column_major>(view, rows, center, axes, sums.data(),
                                                 sums.cols());
    for (size_t row = rows.begin; row < rows.end; row += kProjectionBlockRows) {
      project_block<Layout::row_major>(view, {row, std::min(row + kProjectionBlockRows, rows.end)},
                                       center, axes, &sums[row - rows.begin], sums.cols());
    }
  });
}

constexpr hn::CappedTag<double, kThinWidth> kThin;
constexpr size_t kThinLanes = hn::MaxLanes(kThin);

void multiply_sparse_rows(const SparseRows& x, Range rows, const double* vectors,
                          double* products) {
  x.values.visit([&](auto view) HWY_ATTR {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      const Range entries = get_nonzero_range(x, row);
      for (size_t lane = 0; lane < kThinWidth; lane += kThinLanes) {
        auto sum = hn::Zero(kThin);
        for (size_t entry = entries.begin; entry < entries.end; ++entry) {
          hwy::Prefetch(vectors + x.columns[std::min(entry + 32, view.rows - 1)] * kThinWidth);
          sum = hn::MulAdd(hn::Set(kThin, view.data[entry]),
                           hn::LoadU(kThin, vectors + x.columns[entry] * kThinWidth + lane), sum);
        }
        hn::StoreU(sum, kThin, products + row * kThinWidth + lane);
      }
    }
  });
}

void add_sparse_column_products(const SparseRows& x, Range cols, const double* weights,
                                double* sums) {
  x.values.visit([&x, cols, weights, sums, columns = x.columns](auto view) HWY_ATTR {
    Range next_entries = get_nonzero_range(x, 0, cols);
    for (size_t row = 0; row < x.rows; ++row) {
      const Range entries = next_entries;
      next_entries = get_nonzero_range(x, std::min(row + 1, x.rows - 1), cols);
      for (size_t lane = 0; lane < kThinWidth; lane += kThinLanes) {
        const auto weight = hn::LoadU(kThin, weights + row * kThinWidth + lane);
        for (size_t entry = entries.begin; entry < entries.end; ++entry) {
          // The same position in the next row.
          const size_t next_entry = next_entries.begin + (entry - entries.begin);
          hwy::Prefetch(sums + columns[std::min(next_entry, view.rows - 1)] * kThinWidth);
          double* sum = sums + columns[entry] * kThinWidth + lane;
          hn::StoreU(hn::MulAdd(hn::Set(kThin, view.data[entry]), weight, hn::LoadU(kThin, sum)),
                     kThin, sum);
        }
      }
    }
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(compute_dot_products);
LOWDIM_KERNEL(add_weighted_rows);
LOWDIM_KERNEL(add_gram_products);
LOWDIM_KERNEL(add_projections);
LOWDIM_KERNEL(multiply_sparse_rows);
LOWDIM_KERNEL(add_sparse_column_products);
}  // namespace lowdim
#endif
