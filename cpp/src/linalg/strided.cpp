#include "base/validation.hpp"
#include "linalg/product.hpp"
#include "matrix/table.hpp"

namespace lowdim {
namespace {

template <class Source, class Destination>
void convert_rows(const Source* data, const StridedRows& x, Range rows, Matrix<Destination>& out) {
  // For strided columns, copy in bands, so that each output cache line is filled while it is
  // cached.
  const size_t band_width = x.col_step == 1 ? x.cols : 16;
  for (size_t first = 0; first < x.cols; first += band_width) {
    const size_t count = std::min(band_width, x.cols - first);
    if constexpr (std::is_same_v<Source, Destination>) {
      if (x.row_step == 1 && x.col_step > 1) {
        const MatrixView<Source> columns{data, x.cols, static_cast<size_t>(x.col_step)};
        transpose_columns(slice_rows(columns, {first, first + count}), rows,
                          out.row(rows.begin) + first, x.cols);
        continue;
      }
    }
    for (size_t row = rows.begin; row < rows.end; ++row) {
      const Source* source = data + static_cast<std::ptrdiff_t>(row) * x.row_step +
                             static_cast<std::ptrdiff_t>(first) * x.col_step;
      Destination* destination = out.row(row) + first;
      for (size_t i = 0; i < count; ++i, source += x.col_step)
        destination[i] = static_cast<Destination>(*source);
    }
  }
}

}  // namespace

Values contiguous_rows(const StridedRows& x, bool single_precision, const Context& context) {
  require_memory("a copy of X", (single_precision ? 4 : 8) * static_cast<double>(x.rows * x.cols));
  Values result = single_precision ? Values(Matrix<float>(x.rows, x.cols))
                                   : Values(Matrix<double>(x.rows, x.cols));
  ThreadPool thread_pool(context, 64 * static_cast<double>(x.rows * x.cols));
  const size_t block_size = std::clamp<size_t>((size_t{1} << 22) / (x.cols + 1), 1, 512);
  thread_pool.parallel_for_blocks(x.rows, block_size, [&](Range rows, size_t) {
    std::visit([&](const auto* data, auto& out) { convert_rows(data, x, rows, out); }, x.data,
               result);
  });
  return result;
}

}  // namespace lowdim
