#pragma once

#include "base/csr.hpp"
#include "matrix/table.hpp"

namespace lowdim {

/// An owning copy of the selected rows of a dense or sparse matrix, with its element type.
class OwnedTable {
 public:
  enum class Storage { same_as_input, dense };

  /// The copy is parallel if `thread_pool` is set.
  OwnedTable(const Table& x, Span<const Index> rows, ThreadPool* thread_pool = nullptr,
             Storage storage = Storage::same_as_input);

  const Table& table() const { return table_; }

 private:
  Values values_;
  Matrix<std::int32_t> columns_;
  Matrix<std::int64_t> starts_;
  Table table_;
};

}  // namespace lowdim
