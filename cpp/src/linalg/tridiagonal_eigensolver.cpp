#include "linalg/tridiagonal_eigensolver.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "linalg/gram_schmidt.hpp"

namespace lowdim {
namespace {

constexpr double kEpsilon = 0x1p-52;

/// Appends the next largest eigenvalues to `values`, which roughly doubles its size.
void add_eigenvalues(const Tridiagonal& t, std::vector<double>& values, ThreadPool& thread_pool) {
  const size_t n = t.diagonal.size();
  std::vector<double> squared_subdiagonal = {0};
  for (const double entry : t.subdiagonal)
    squared_subdiagonal.push_back(std::max(entry * entry, 1e-200));
  const size_t known_count = values.size();
  const size_t new_count = std::min(n - known_count, std::max(known_count, kBisectionBatchSize));
  values.resize(known_count + round_up(new_count, kBisectionBatchSize));
  thread_pool.parallel_for_blocks(new_count, kBisectionBatchSize, [&](Range range, size_t) {
    bisect_eigenvalues(t.diagonal.data(), squared_subdiagonal.data(), n, known_count + range.begin,
                       &values[known_count + range.begin]);
  });
  values.resize(known_count + new_count);
}

/// Solves (T - shift I) x = b by Gaussian elimination with partial pivoting. Pivot magnitudes are
/// clamped to at least `kEpsilon`.
class ShiftedSolver {
 public:
  ShiftedSolver(const Tridiagonal& t, double shift) : steps_(t.diagonal.size()) {
    const size_t n = steps_.size();
    const auto subdiagonal = [&](size_t i) { return i + 1 < n ? t.subdiagonal[i] : 0; };
    double pivot = t.diagonal[0] - shift;
    double superdiagonal = subdiagonal(0);
    for (size_t i = 0; i < n; ++i) {
      std::array<double, 3> upper = {pivot, superdiagonal, 0};
      std::array<double, 3> lower = {subdiagonal(i), i + 1 < n ? t.diagonal[i + 1] - shift : 0,
                                     subdiagonal(i + 1)};
      const bool swap_rows = std::abs(lower[0]) > std::abs(upper[0]);
      if (swap_rows) upper.swap(lower);
      const double inverse_pivot =
          1 / std::copysign(std::max(std::abs(upper[0]), kEpsilon), upper[0]);
      steps_[i] = {swap_rows, lower[0] * inverse_pivot, inverse_pivot, upper[1], upper[2]};
      pivot = lower[1] - steps_[i].multiplier * upper[1];
      superdiagonal = lower[2] - steps_[i].multiplier * upper[2];
    }
  }

  void solve(double* x) const {
    for (size_t i = 0; i + 1 < steps_.size(); ++i) {
      if (steps_[i].swap_rows) std::swap(x[i], x[i + 1]);
      x[i + 1] -= steps_[i].multiplier * x[i];
    }
    double x_next = 0;
    double x_after_next = 0;
    for (size_t i = steps_.size(); i-- > 0;) {
      x[i] = (x[i] - steps_[i].upper1 * x_next - steps_[i].upper2 * x_after_next) *
             steps_[i].inverse_pivot;
      x_after_next = std::exchange(x_next, x[i]);
    }
  }

 private:
  struct EliminationStep {
    bool swap_rows;
    double multiplier;
    double inverse_pivot;
    /// The first and second superdiagonals of U.
    double upper1;
    double upper2;
  };
  std::vector<EliminationStep> steps_;
};

/// Inverse iteration. Rounding mixes two eigenvectors by about epsilon over the gap between their
/// eigenvalues. So clustered eigenvectors are reorthogonalized in each iteration, and other close
/// ones once at the end.
Matrix<double> compute_tridiagonal_eigenvectors(const Tridiagonal& t,
                                                const std::vector<double>& values,
                                                ThreadPool& thread_pool) {
  constexpr double kClusterGap = 1e-10;
  constexpr double kCloseGap = 1e-4;
  const size_t n = t.diagonal.size();
  Matrix<double> vectors(values.size(), n);
  const auto find_first_within = [&](double gap, size_t i) -> size_t {
    return std::lower_bound(values.begin(), values.end(), values[i] + gap, std::greater<>()) -
           values.begin();
  };
  const auto run_inverse_iteration = [&](size_t i) {
    // For a repeated eigenvalue, a shift to one side of all its copies amplifies their eigenvectors
    // equally.
    const bool is_repeated = i > 0 && values[i - 1] - values[i] < 8 * kEpsilon;
    const ShiftedSolver solver(t, values[i] + (is_repeated ? 32 * kEpsilon : 0));
    const size_t first =
        find_first_within(kClusterGap, i) < i ? find_first_within(kCloseGap, i) : i;
    Random random(0, i);
    std::generate_n(vectors.row(i), n, [&] { return random.uniform() - 0.5; });
    for (int iteration = 0; iteration < 3; ++iteration) {
      solver.solve(vectors.row(i));
      orthonormalize_row(vectors.data(), n, first, i);
    }
  };
  thread_pool.parallel_for(values.size(), [&](size_t i, size_t) {
    if (find_first_within(kClusterGap, i) == i) run_inverse_iteration(i);
  });
  for (size_t i = 0; i < values.size(); ++i) {
    if (find_first_within(kClusterGap, i) < i) {
      run_inverse_iteration(i);
    } else {
      orthonormalize_row(vectors.data(), n, find_first_within(kCloseGap, i), i);
    }
    thread_pool.progress().poll();
  }
  return vectors;
}

}  // namespace

Eigenpairs compute_tridiagonal_eigenpairs(Tridiagonal t, double scale,
                                          const EigenpairCountFunction& get_pair_count,
                                          ThreadPool& thread_pool) {
  const size_t n = t.diagonal.size();
  // With a norm of about 1, every tolerance below is an absolute one.
  const double norm = std::max(1.0, *std::max_element(t.diagonal.begin(), t.diagonal.end()));
  for (double& entry : t.diagonal) entry /= norm;
  for (double& entry : t.subdiagonal) entry /= norm;
  std::vector<double> scaled_values;
  Eigenpairs result;
  while (scaled_values.size() < n && get_pair_count(result.values) >= scaled_values.size()) {
    add_eigenvalues(t, scaled_values, thread_pool);
    for (size_t i = result.values.size(); i < scaled_values.size(); ++i)
      result.values.push_back(scaled_values[i] > kEpsilon ? scaled_values[i] * norm * scale : 0);
  }

  const size_t pair_count = std::min(get_pair_count(result.values), n);
  scaled_values.resize(pair_count);
  result.values.resize(pair_count);
  result.vectors = compute_tridiagonal_eigenvectors(t, scaled_values, thread_pool);
  return result;
}

}  // namespace lowdim
