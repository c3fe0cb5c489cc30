#pragma once

#include <cstddef>
#include <memory>
#include <variant>

namespace lowdim {

/// A contiguous row-major matrix that the caller owns.
template <class T>
struct MatrixView {
  const T* data = nullptr;
  std::size_t rows = 0;
  std::size_t cols = 0;

  const T* row(std::size_t index) const { return data + index * cols; }
};

/// A view of float or double rows. Every function that reads data takes one.
class Points {
 public:
  Points() = default;
  Points(MatrixView<float> view) : view_(view) {}
  Points(MatrixView<double> view) : view_(view) {}

  /// Calls `function` with the typed view.
  template <class Function>
  decltype(auto) visit(Function&& function) const {
    return std::visit(function, view_);
  }
  std::size_t rows() const {
    return visit([](auto view) { return view.rows; });
  }
  std::size_t cols() const {
    return visit([](auto view) { return view.cols; });
  }

 private:
  std::variant<MatrixView<float>, MatrixView<double>> view_;
};

namespace detail {
/// Allocates memory aligned to a cache line. Large allocations use huge pages.
void* allocate(std::size_t bytes);
struct Release {
  void operator()(void* memory) const;
};
}  // namespace detail

/// A contiguous row-major matrix that owns its values, which are not initialized.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  explicit Matrix(std::size_t rows, std::size_t cols = 1)
      : values_(static_cast<T*>(detail::allocate(rows * cols * sizeof(T)))),
        rows_(rows),
        cols_(cols) {}

  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  std::size_t size() const { return rows_ * cols_; }
  T* data() { return values_.get(); }
  const T* data() const { return values_.get(); }
  T* row(std::size_t index) { return data() + index * cols_; }
  const T* row(std::size_t index) const { return data() + index * cols_; }
  T& operator[](std::size_t offset) { return data()[offset]; }
  const T& operator[](std::size_t offset) const { return data()[offset]; }
  MatrixView<T> view() const { return {data(), rows_, cols_}; }

 private:
  std::unique_ptr<T, detail::Release> values_;
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
};

}  // namespace lowdim
