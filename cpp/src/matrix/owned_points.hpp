#pragma once

#include <vector>

#include "base/thread_pool.hpp"

namespace lowdim {

/// An owning copy of the selected rows, with the element type of the input.
class OwnedPoints {
 public:
  OwnedPoints(Points x, const std::vector<Index>& rows, ThreadPool& thread_pool)
      : points_(x.visit([&](auto view) -> Points {
          auto& copy = storage_.emplace<Matrix<ValueOf<decltype(view)>>>(rows.size(), view.cols);
          thread_pool.parallel_for_blocks(rows.size(), 1024, [&](Range range, size_t) {
            for (size_t i = range.begin; i < range.end; ++i)
              std::copy_n(view.row(rows[i]), view.cols, copy.row(i));
          });
          return copy.view();
        })) {}

  Points points() const { return points_; }

 private:
  std::variant<Matrix<float>, Matrix<double>> storage_;
  Points points_;
};

}  // namespace lowdim
