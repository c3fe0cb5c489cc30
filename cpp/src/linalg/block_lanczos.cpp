#include "linalg/block_lanczos.hpp"

#include "base/random.hpp"
#include "base/validation.hpp"
#include "linalg/dense_eigensolver.hpp"
#include "linalg/gram_schmidt.hpp"
#include "linalg/product.hpp"
#include "linalg/thin_product.hpp"

namespace lowdim {
namespace {

/// An orthonormal basis of a Krylov subspace, and the projection of the matrix onto it.
class KrylovSpace {
 public:
  /// The cosines between basis vectors are kept below about `max_cosine`.
  KrylovSpace(const LinearOperator& apply, size_t size, size_t block_size, double max_cosine,
              ThreadPool& thread_pool)
      : apply_(apply),
        size_(size),
        block_size_(block_size),
        max_cosine_(max_cosine),
        thread_pool_(thread_pool),
        residual_(std::min(block_size, size), size),
        sketch_(make_filled_matrix(kSketchSize, size, 0.0)) {
    std::generate_n(residual_.data(), residual_.size(), [&] { return random_.uniform() - 0.5; });
  }

  size_t dimension() const { return dimension_; }

  /// Adds the residual to the basis as a block, and computes the next residual.
  void append_block() {
    const size_t first = dimension();
    const size_t count = std::min(residual_.rows(), size_ - first);
    append_rows(slice_rows(residual_.view(), {0, count}));
    for (size_t row = first; row < first + count; ++row) {
      const double* vector = basis_.row(row);
      const double initial_norm = std::sqrt(dot(vector, vector, size_));
      // After heavy cancellation within the block, reorthogonalize against the whole basis.
      if (orthonormalize_row(basis_.data(), size_, first, row) < 1e-3 * initial_norm ||
          initial_norm < 1e-9 * norm_)
        orthonormalize_row(basis_.data(), size_, 0, row);
    }
    residual_ = apply_(slice_rows(get_basis(), {first, first + count}));
    // The three-term recurrence.
    const size_t previous_block_begin = first - std::min(first, block_size_);
    blocks_.push_back(project_out({previous_block_begin, first + count}));
    add_to_sketch({first, first + count});
    // Partial reorthogonalization (Simon, 1984). Each block inherits the errors of the two before
    // it, so two consecutive ones are corrected.
    const bool exceeds_limit = has_lost_orthogonality();
    if (exceeds_limit || is_correction_pending_) project_out({0, first + count});
    is_correction_pending_ = exceeds_limit && !is_correction_pending_;
    norm_ = std::max(norm_, blocks_.back().row(first - previous_block_begin)[0]);
  }

  /// The requested Ritz pairs, with their vectors as coefficients of the basis.
  Eigenpairs compute_ritz_pairs(const EigenpairCountFunction& get_pair_count) const {
    Matrix<double> projected = make_filled_matrix(dimension(), dimension(), 0.0);
    for (size_t row = 0; row < dimension(); ++row) {
      const size_t first = row / block_size_ * block_size_;
      const size_t previous_block_begin = first - std::min(first, block_size_);
      for (size_t col = previous_block_begin; col <= row; ++col)
        projected.row(row)[col] =
            blocks_[row / block_size_].row(col - previous_block_begin)[row - first];
    }
    return compute_dense_eigenpairs(std::move(projected), get_pair_count, thread_pool_);
  }

  /// The largest |A v - λ v| among `pairs`, which only the last block contributes to.
  double compute_max_residual(const Eigenpairs& pairs) const {
    const size_t last_block_size = residual_.rows();
    const Matrix<double> gram = multiply_by_residual(residual_.view());
    double max_squared_norm = 0;
    for (size_t pair = 0; pair < pairs.values.size(); ++pair) {
      const double* tail = pairs.vectors.row(pair) + dimension() - last_block_size;
      double squared_norm = 0;
      for (size_t i = 0; i < last_block_size; ++i)
        squared_norm += tail[i] * dot(gram.row(i), tail, last_block_size);
      max_squared_norm = std::max(max_squared_norm, squared_norm);
    }
    return std::sqrt(max_squared_norm);
  }

  /// Adds `coefficients` times the basis rows from index `first` to `out`.
  void add_combinations(MatrixView<double> coefficients, size_t first, Matrix<double>& out) const {
    const MatrixView<double> rows = slice_rows(get_basis(), {first, first + coefficients.cols});
    thread_pool_.parallel_for_blocks(
        size_, 256, [&](Range cols, size_t) { add_weighted_rows(coefficients, rows, cols, out); });
  }

 private:
  static constexpr size_t kSketchSize = 3;

  MatrixView<double> get_basis() const { return {basis_.data(), dimension(), size_}; }

  void append_rows(MatrixView<double> rows) {
    // Memory that is reserved and never written costs nothing, unlike copying the basis.
    constexpr size_t kMinCapacity = 512;
    const size_t row_count = dimension_ + rows.rows;
    if (row_count > basis_.rows()) {
      const size_t capacity = std::min(size_, std::max(kMinCapacity, 2 * row_count));
      require_memory("this n_components", 8.0 * static_cast<double>(capacity * size_));
      Matrix<double> basis(capacity, size_);
      std::copy_n(basis_.data(), dimension_ * size_, basis.data());
      basis_ = std::move(basis);
    }
    thread_pool_.parallel_for(rows.rows, [&](size_t row, size_t) {
      std::copy_n(rows.row(row), size_, basis_.row(dimension_ + row));
    });
    dimension_ = row_count;
  }

  void add_to_sketch(Range rows) {
    Matrix<double> weights(kSketchSize, rows.size());
    std::generate_n(weights.data(), weights.size(), [&] { return 2 * random_.uniform() - 1; });
    add_combinations(weights.view(), rows.begin, sketch_);
  }

  /// A vector's products with the sketch estimate the length of its projection onto the basis.
  bool has_lost_orthogonality() const {
    Matrix<double> products(kSketchSize, residual_.rows());
    compute_dot_products(sketch_.view(), residual_.view(), products.data());
    for (size_t row = 0; row < residual_.rows(); ++row) {
      const double norm = std::sqrt(dot(residual_.row(row), residual_.row(row), size_));
      for (size_t i = 0; i < kSketchSize; ++i) {
        if (std::abs(products.row(i)[row]) > max_cosine_ * norm) return true;
      }
    }
    return false;
  }

  /// The dot products of each of `rows` with the residual's rows.
  Matrix<double> multiply_by_residual(MatrixView<double> rows) const {
    Matrix<double> products(rows.rows, residual_.rows());
    thread_pool_.parallel_for_blocks(rows.rows, 12, [&](Range range, size_t) {
      compute_dot_products(slice_rows(rows, range), residual_.view(), products.row(range.begin));
    });
    return products;
  }

  /// Projects basis `rows` out of the residual. Returns the coefficients, one row per basis row.
  Matrix<double> project_out(Range rows) {
    Matrix<double> coefficients = multiply_by_residual(slice_rows(get_basis(), rows));
    Matrix<double> negated = transpose_matrix(coefficients.view(), thread_pool_);
    for (size_t index = 0; index < negated.size(); ++index) negated[index] = -negated[index];
    add_combinations(negated.view(), rows.begin, residual_);
    return coefficients;
  }

  const LinearOperator& apply_;
  size_t size_;
  size_t block_size_;
  double max_cosine_;
  ThreadPool& thread_pool_;
  Random random_{0, 0};
  /// Its first `dimension_` rows are in use.
  Matrix<double> basis_;
  size_t dimension_ = 0;
  Matrix<double> residual_;
  /// Random combinations of the basis vectors.
  Matrix<double> sketch_;
  bool is_correction_pending_ = false;
  /// Each block's coefficients on the block before it and on itself.
  std::vector<Matrix<double>> blocks_;
  /// A lower bound on the matrix norm.
  double norm_ = 0;
};

Eigenpairs run_block_lanczos(const LinearOperator& apply, size_t size, size_t block_size,
                             const EigenpairCountFunction& get_pair_count, double tolerance,
                             ThreadPool& thread_pool) {
  KrylovSpace space(apply, size, block_size, 1e-3 * tolerance, thread_pool);
  for (size_t next_check = 4 * block_size;;
       next_check += std::max(2 * block_size, next_check / 8)) {
    while (space.dimension() < std::min(next_check, size)) space.append_block();
    // Skip the eigenvectors until the subspace dimension is at least twice the requested count.
    const bool is_full_space = space.dimension() == size;
    Eigenpairs pairs = space.compute_ritz_pairs([&](const std::vector<double>& values) {
      const size_t requested_count = get_pair_count(values);
      return is_full_space || 2 * requested_count <= space.dimension() ? requested_count : 0;
    });
    if (is_full_space || (!pairs.values.empty() &&
                          space.compute_max_residual(pairs) <= tolerance * pairs.values[0])) {
      Matrix<double> vectors = make_filled_matrix(pairs.values.size(), size, 0.0);
      space.add_combinations(pairs.vectors.view(), 0, vectors);
      return {std::move(pairs.values), std::move(vectors)};
    }
  }
}

/// Whether `multiplicity` of `values` are equal within `gap`, and smaller ones follow them.
bool has_repeated_value(const std::vector<double>& values, size_t multiplicity, double gap) {
  for (size_t first = 0; first + multiplicity < values.size(); ++first) {
    const double last = values[first + multiplicity - 1];
    if (values[first] - last <= gap && last - values.back() > gap) return true;
  }
  return false;
}

}  // namespace

Eigenpairs compute_lanczos_eigenpairs(const LinearOperator& apply, size_t size,
                                      const EigenpairCountFunction& get_pair_count,
                                      double tolerance, size_t block_size,
                                      ThreadPool& thread_pool) {
  thread_pool.progress().begin_stage("eigenvectors");
  // A Krylov space contains only `block_size` eigenvectors of a repeated eigenvalue.
  for (;; block_size *= 2) {
    Eigenpairs pairs =
        run_block_lanczos(apply, size, block_size, get_pair_count, tolerance, thread_pool);
    if (!has_repeated_value(pairs.values, block_size, 10 * tolerance * pairs.values[0]))
      return pairs;
  }
}

}  // namespace lowdim
