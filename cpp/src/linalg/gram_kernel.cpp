#include <hwy/cache_control.h>

#include "linalg/gram.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/gram_kernel.cpp"
#include <hwy/foreach_target.h>

#include "linalg/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// A tile is `kGramTileRows` points by the `kStripVectors` vectors of a strip. Both operands come
/// from packed strips, which are narrower than panels so that two of them fit in the L1 cache.
constexpr size_t kStripVectors = 3;
constexpr size_t kGramTileRows = kLanes == 4 && !HWY_ARCH_X86 ? 6 : kDoubleLanes;
constexpr size_t kChunkLength = 128;
constexpr size_t kChunksPerBatch = 8;
constexpr size_t kBatchLength = kChunksPerBatch * kChunkLength;

/// Up to `kChunkLength` consecutive items of all points, packed in strips. Unused lanes are 0.
template <class Item>
class Chunk {
 public:
  /// The number of points in a strip.
  static constexpr size_t kWidth = kStripVectors * kLanes * sizeof(float) / sizeof(Item);

  // The padding prevents cache set conflicts between strips.
  explicit Chunk(size_t size) : strips_(ceil_div(size, kWidth), (kChunkLength + 4) * kWidth) {
    std::fill_n(strips_.row(strips_.rows() - 1), strips_.cols(), Item{0});
  }

  /// The point's first item. The next ones are `kWidth` apart.
  Item* get_items(size_t point) { return strips_.row(point / kWidth) + point % kWidth; }
  const Item* get_items(size_t point) const { return strips_.row(point / kWidth) + point % kWidth; }

 private:
  Matrix<Item> strips_;
};

/// Prefetches runs of memory a few cache lines at a time, so that reading them overlaps with
/// products.
class Prefetcher {
 public:
  Prefetcher() = default;
  /// The rows `rows` of `x`.
  Prefetcher(Points x, Range rows, bool is_column_major) {
    x.visit([&](auto view) {
      const size_t row_bytes = sizeof(*view.data) * (is_column_major ? 1 : view.cols);
      run_ = reinterpret_cast<const char*>(view.data) + rows.begin * row_bytes;
      run_bytes_ = rows.size() * row_bytes;
      run_stride_ = view.rows * row_bytes;
      run_count_ = is_column_major ? view.cols : 1;
    });
  }

  size_t get_line_count() const { return run_count_ * ceil_div(run_bytes_, kLineBytes); }

  HWY_INLINE void prefetch_lines(size_t line_count) {
    for (; line_count > 0 && run_count_ > 0; --line_count) {
      hwy::Prefetch(run_ + offset_);
      offset_ += kLineBytes;
      if (offset_ < run_bytes_) continue;
      run_ += run_stride_;
      offset_ = 0;
      --run_count_;
    }
  }

 private:
  static constexpr size_t kLineBytes = 64;
  const char* run_ = nullptr;
  size_t offset_ = 0;
  size_t run_bytes_ = 0;
  size_t run_stride_ = 0;
  size_t run_count_ = 0;
};

/// Packs the items in a range into a chunk, and returns the input of the next range. The last
/// argument is the worker's index.
template <class Item>
using PackFunction = std::function<Prefetcher(Range, Chunk<Item>&, size_t)>;

/// Adds a tile's dot products, over `item_count` items, to rows of `out` that are `stride` apart.
template <class Term, class Item = typename Term::Item>
HWY_INLINE void add_tile(const Item* rows, const Item* strip, size_t item_count, double* out,
                         size_t stride) {
  const hn::ScalableTag<Item> d;
  hn::Vec<decltype(d)> sums[kGramTileRows][kStripVectors];
  LOWDIM_UNROLL
  for (auto& row : sums) {
    LOWDIM_UNROLL
    for (auto& sum : row) sum = hn::Zero(d);
  }
  // Unrolled, since the loop's own instructions compete with the products for issue slots. With a
  // loop over item indices instead of offsets, GCC spills the accumulators.
  const size_t end = item_count * Chunk<Item>::kWidth;
#pragma GCC unroll 4
  for (size_t offset = 0; offset < end; offset += Chunk<Item>::kWidth) {
    LOWDIM_UNROLL
    for (size_t r = 0; r < kGramTileRows; ++r) {
      LOWDIM_UNROLL
      for (size_t v = 0; v < kStripVectors; ++v) {
        sums[r][v] = Term::add(hn::Set(d, rows[offset + r]),
                               hn::Load(d, strip + offset + v * hn::MaxLanes(d)), sums[r][v]);
      }
    }
  }
  LOWDIM_UNROLL
  for (size_t r = 0; r < kGramTileRows; ++r) {
    const auto add = [&](size_t v, Doubles sum) HWY_ATTR {
      double* total = out + r * stride + v * kDoubleLanes;
      hn::Store(hn::Load(kF64, total) + sum, kF64, total);
    };
    LOWDIM_UNROLL
    for (size_t v = 0; v < kStripVectors; ++v) {
      if constexpr (sizeof(Item) == sizeof(double)) {
        add(v, sums[r][v]);
      } else {
        add(2 * v, hn::PromoteLowerTo(kF64, sums[r][v]));
        add(2 * v + 1, hn::PromoteUpperTo(kF64, sums[r][v]));
      }
    }
  }
}

/// A rectangle of the Gram matrix that starts at strip boundaries.
struct GramBlock {
  Range rows;
  Range cols;
};

/// Adds the dot products in the block's part of the lower triangle to `sums`, which is indexed from
/// the block's first row and column.
template <class Term, class Item = typename Term::Item>
HWY_NOINLINE void add_products(const Chunk<Item>& chunk, size_t item_count, GramBlock block,
                               Matrix<double>& sums, Prefetcher prefetcher = {}) {
  const auto [rows, cols] = block;
  const size_t lines_per_tile =
      ceil_div(prefetcher.get_line_count() * 2 * kGramTileRows * Chunk<Item>::kWidth,
               rows.size() * (cols.size() + Chunk<Item>::kWidth));
  for (size_t col = cols.begin; col < cols.end; col += Chunk<Item>::kWidth) {
    for (size_t row = std::max(rows.begin, col); row < rows.end; row += kGramTileRows) {
      prefetcher.prefetch_lines(lines_per_tile);
      add_tile<Term>(chunk.get_items(row), chunk.get_items(col), item_count,
                     sums.row(row - rows.begin) + col - cols.begin, sums.cols());
    }
  }
}

/// Adds `sums` to the block's part of the lower triangle of `gram`, or assigns them if `is_first`.
void accumulate_block(const Matrix<double>& sums, GramBlock block, bool is_first,
                      Matrix<double>& gram) {
  const auto [rows, cols] = block;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    double* out = gram.row(row) + cols.begin;
    const double* terms = sums.row(row - rows.begin);
    const size_t count = std::min(cols.end, row + 1) - cols.begin;
    for (size_t i = 0; i < count; ++i) out[i] = is_first ? terms[i] : out[i] + terms[i];
  }
}

void copy_to_upper_triangle(GramBlock block, Matrix<double>& gram) {
  for (size_t col = block.cols.begin; col < block.cols.end; ++col) {
    for (size_t row = std::max(block.rows.begin, col + 1); row < block.rows.end; ++row)
      gram.row(col)[row] = gram.row(row)[col];
  }
}

/// For few points: each task packs its own items, which stay in its cache, and sums a whole matrix.
template <class Term, class Item = typename Term::Item>
void fill_gram_by_items(size_t item_count, const PackFunction<Item>& pack, Matrix<double>& gram,
                        ThreadPool& thread_pool) {
  constexpr size_t kMaxPartCount = 16;
  const GramBlock block{{0, gram.rows()}, {0, gram.rows()}};
  const size_t side = round_up(gram.rows(), Chunk<Item>::kWidth);
  std::vector<Matrix<double>> parts(std::min(kMaxPartCount, ceil_div(item_count, kBatchLength)));
  PerWorker<Chunk<Item>> chunks(thread_pool, gram.rows());
  for (size_t first = 0; first < item_count; first += parts.size() * kBatchLength) {
    const size_t count = std::min(parts.size() * kBatchLength, item_count - first);
    thread_pool.parallel_for_blocks(count, kBatchLength, [&](Range batch, size_t worker) {
      Matrix<double>& sums = parts[batch.begin / kBatchLength];
      if (first == 0) sums = make_filled_matrix(side, side, 0.0);
      for (size_t item = batch.begin; item < batch.end; item += kChunkLength) {
        const Range items{first + item, first + std::min(batch.end, item + kChunkLength)};
        const Prefetcher next_input = pack(items, chunks[worker], worker);
        add_products<Term>(chunks[worker], items.size(), block, sums, next_input);
      }
    });
    thread_pool.progress().add_units(count);
  }
  for (size_t part = 0; part < parts.size(); ++part)
    accumulate_block(parts[part], block, part == 0, gram);
  copy_to_upper_triangle(block, gram);
}

/// For many points: the tasks share a batch of packed items, and each sums one block.
template <class Term, class Item = typename Term::Item>
void fill_gram_by_blocks(size_t item_count, const PackFunction<Item>& pack, Matrix<double>& gram,
                         ThreadPool& thread_pool) {
  const size_t size = gram.rows();
  const size_t side = size > 600 ? 96 : 48;
  static_assert(48 % Chunk<Item>::kWidth == 0);
  std::vector<GramBlock> blocks;
  for (size_t row = 0; row < size; row += side) {
    for (size_t col = 0; col <= row; col += side)
      blocks.push_back({{row, std::min(size, row + side)}, {col, std::min(size, col + side)}});
  }
  std::vector<Chunk<Item>> chunks;
  while (chunks.size() < std::min(kChunksPerBatch, ceil_div(item_count, kChunkLength)))
    chunks.emplace_back(size);
  PerWorker<Matrix<double>> block_sums(thread_pool, side, side);
  for (size_t first = 0; first < item_count; first += kBatchLength) {
    const size_t count = std::min(kBatchLength, item_count - first);
    thread_pool.parallel_for_blocks(count, kChunkLength, [&](Range items, size_t worker) {
      pack({first + items.begin, first + items.end}, chunks[items.begin / kChunkLength], worker);
    });
    thread_pool.parallel_for(blocks.size(), [&](size_t block, size_t worker) {
      Matrix<double>& sums = block_sums[worker];
      std::fill_n(sums.data(), sums.size(), 0.0);
      for (size_t item = 0; item < count; item += kChunkLength) {
        add_products<Term>(chunks[item / kChunkLength], std::min(kChunkLength, count - item),
                           blocks[block], sums);
      }
      accumulate_block(sums, blocks[block], first == 0, gram);
      if (first + count == item_count) copy_to_upper_triangle(blocks[block], gram);
    });
    thread_pool.progress().add_units(count);
  }
}

/// The Gram matrix of `size` points of `item_count` items each.
template <class Term>
Matrix<double> compute_gram(size_t size, size_t item_count, ThreadPool& thread_pool,
                            const PackFunction<typename Term::Item>& pack) {
  Matrix<double> gram(size, size);
  thread_pool.progress().begin_stage("covariance", item_count);
  (size <= 256 ? fill_gram_by_items<Term> : fill_gram_by_blocks<Term>)(item_count, pack, gram,
                                                                       thread_pool);
  return gram;
}

/// An int16 item holds two rows.
template <class Item>
constexpr size_t kRowsPerItem = std::is_integral_v<Item> ? 2 : 1;

/// Packs (x - `center`) * `factor` for the selected `cols` of each row of `x`, from `first_item`
/// on.
template <class Item, class T>
HWY_NOINLINE void pack_columns(MatrixView<T> x, const std::vector<Index>& cols,
                               const double* center, double factor, size_t first_item,
                               Chunk<Item>& chunk) {
  constexpr size_t kWidth = Chunk<Item>::kWidth;
  const auto pack_lanes = [&](auto d, size_t point) HWY_ATTR {
    const hn::Rebind<Item, decltype(d)> items;
    const size_t col = cols[point];
    const auto origin = hn::LoadU(d, center + col);
    const auto load = [&](size_t row) HWY_ATTR {
      const T* source = x.row(row) + col;
      hwy::Prefetch(source + x.rows * x.cols);  // for the next call
      const auto values = hn::LoadU(hn::Rebind<T, decltype(d)>(), source);
      if constexpr (sizeof(T) == sizeof(double)) {
        return (values - origin) * hn::Set(d, factor);
      } else {
        return (hn::PromoteTo(d, values) - origin) * hn::Set(d, factor);
      }
    };
    Item* out = chunk.get_items(point) + first_item * kWidth;
    for (size_t row = 0; row < x.rows; row += kRowsPerItem<Item>, out += kWidth) {
      if constexpr (std::is_same_v<Item, double>) {
        hn::StoreU(load(row), items, out);
      } else if constexpr (std::is_same_v<Item, float>) {
        hn::StoreU(hn::DemoteTo(items, load(row)), items, out);
      } else {
        const auto low = hn::And(hn::DemoteInRangeTo(items, load(row)), hn::Set(items, 0xffff));
        const auto high =
            hn::DemoteInRangeTo(items, row + 1 < x.rows ? load(row + 1) : hn::Zero(d));
        hn::StoreU(hn::Or(low, hn::ShiftLeft<16>(high)), items, out);
      }
    }
  };
  for (size_t first = 0; first < cols.size(); first += kDoubleLanes) {
    const size_t end = std::min(cols.size(), first + kDoubleLanes);
    if (end - first == kDoubleLanes && cols[end - 1] - cols[first] == kDoubleLanes - 1) {
      pack_lanes(kF64, first);
    } else {
      for (size_t point = first; point < end; ++point)
        pack_lanes(hn::CappedTag<double, 1>(), point);
    }
  }
}

template <class Term, class Item = typename Term::Item>
Matrix<double> compute_typed_column_gram(const CenteredMatrix& a, const std::vector<Index>& cols,
                                         ThreadPool& thread_pool) {
  constexpr size_t kRows = 16;
  const auto* dense = std::get_if<Points>(&a.table());
  const std::vector<double> zeros(a.cols());
  PerWorker<Matrix<double>> loaded_rows(thread_pool, dense != nullptr ? 0 : kRows, a.cols());
  PerWorker<RowBlockBuffer> buffers(thread_pool);
  const auto pack = [&](Range items, Chunk<Item>& chunk, size_t worker) {
    // `source` starts at row `offset` of the matrix.
    Points source = get_values(a.table());
    size_t offset = 0;
    if (a.is_column_major()) {
      offset = items.begin * kRowsPerItem<Item>;
      source = buffers[worker].load_block(
          source, {offset, std::min(a.rows(), items.end * kRowsPerItem<Item>)}, {0, a.cols()});
    }
    for (size_t item = items.begin; item < items.end; item += kRows / kRowsPerItem<Item>) {
      const size_t first = item * kRowsPerItem<Item>;
      const Range rows{first, std::min(a.rows(), first + kRows)};
      if (dense != nullptr) {
        source.visit([&](auto view) {
          pack_columns(slice_rows(view, {rows.begin - offset, rows.end - offset}), cols,
                       a.center().data(), a.factor(), item - items.begin, chunk);
        });
        continue;
      }
      for (size_t i = 0; i < rows.size(); ++i)
        a.load_row(first + i, {0, a.cols()}, loaded_rows[worker].row(i));
      pack_columns(slice_rows(loaded_rows[worker].view(), {0, rows.size()}), cols, zeros.data(), 1,
                   item - items.begin, chunk);
    }
    const size_t next_row = std::min(a.rows(), items.end * kRowsPerItem<Item>);
    const Range next_rows{next_row,
                          std::min(a.rows(), next_row + kChunkLength * kRowsPerItem<Item>)};
    return dense != nullptr ? Prefetcher(*dense, next_rows, a.is_column_major()) : Prefetcher();
  };
  return compute_gram<Term>(cols.size(), ceil_div(a.rows(), kRowsPerItem<Item>), thread_pool, pack);
}

template <class T>
Matrix<double> compute_typed_row_gram(const CenteredMatrix& a, ThreadPool& thread_pool) {
  const auto pack = [&](Range cols, Chunk<T>& chunk, size_t) {
    for (size_t row = 0; row < a.rows(); ++row) {
      double values[kChunkLength];
      a.load_row(row, cols, values);
      T* out = chunk.get_items(row);
      for (size_t i = 0; i < cols.size(); ++i)
        out[i * Chunk<T>::kWidth] = static_cast<T>(values[i]);
    }
    return Prefetcher();
  };
  return compute_gram<DotOp<T>>(a.rows(), a.cols(), thread_pool, pack);
}

Matrix<double> compute_column_gram(const CenteredMatrix& a, const std::vector<Index>& cols,
                                   GramPrecision precision, ThreadPool& thread_pool) {
  if (precision == GramPrecision::int16)
    return compute_typed_column_gram<Int16DotOp>(a, cols, thread_pool);
  return precision == GramPrecision::float32
             ? compute_typed_column_gram<DotOp<float>>(a, cols, thread_pool)
             : compute_typed_column_gram<DotOp<double>>(a, cols, thread_pool);
}

Matrix<double> compute_row_gram(const CenteredMatrix& a, GramPrecision precision,
                                ThreadPool& thread_pool) {
  return precision == GramPrecision::float32 ? compute_typed_row_gram<float>(a, thread_pool)
                                             : compute_typed_row_gram<double>(a, thread_pool);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(compute_column_gram);
LOWDIM_KERNEL(compute_row_gram);
}  // namespace lowdim
#endif
