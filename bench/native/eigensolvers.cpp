// Times the whole PCA call with each dense eigensolver, and prints a Markdown table. This file's
// `compute_dense_eigenpairs` replaces the library's at link time, also within block Lanczos.
#include <Eigen/Eigenvalues>
#include <chrono>
#include <cstdio>
#include <limits>
#include <string>

#include "base/random.hpp"
#include "base/validation.hpp"
#include "linalg/dense_eigensolver.hpp"
#include "linalg/eigen_decompositions.hpp"
#include "linalg/householder.hpp"
#include "lowdim/pca.hpp"

namespace lowdim {
namespace {

using Solver = Eigenpairs (*)(Matrix<double>, const EigenpairCountFunction&, ThreadPool&);

Eigenpairs solve_without_eigen(Matrix<double> matrix, const EigenpairCountFunction& get_pair_count,
                               ThreadPool& thread_pool) {
  Householder householder(std::move(matrix), 1, thread_pool);
  Eigenpairs pairs =
      compute_tridiagonal_eigenpairs(householder.tridiagonal(), 1, get_pair_count, thread_pool);
  if (!pairs.values.empty())
    pairs.vectors = std::move(householder).back_transform(std::move(pairs.vectors), thread_pool);
  return pairs;
}

Eigenpairs solve_with_eigen(Matrix<double> matrix, const EigenpairCountFunction& get_pair_count,
                            ThreadPool&) {
  return compute_qr_eigenpairs(matrix.view(), get_pair_count);
}

/// Eigen's solver computes every eigenvector. With bisection, only the requested ones are computed.
Eigenpairs solve_with_eigen_tridiagonalization(Matrix<double> matrix,
                                               const EigenpairCountFunction& get_pair_count,
                                               ThreadPool& thread_pool) {
  const auto size = static_cast<Eigen::Index>(matrix.rows());
  const Eigen::Tridiagonalization<Eigen::MatrixXd> reduction(
      Eigen::Map<Eigen::MatrixXd>(matrix.data(), size, size).transpose());
  const Eigen::VectorXd diagonal = reduction.diagonal();
  const Eigen::VectorXd subdiagonal = reduction.subDiagonal();
  Eigenpairs pairs = compute_tridiagonal_eigenpairs(
      {{diagonal.begin(), diagonal.end()}, {subdiagonal.begin(), subdiagonal.end()}}, 1,
      get_pair_count, thread_pool);
  Eigen::Map<Eigen::MatrixXd>(pairs.vectors.data(), size,
                              static_cast<Eigen::Index>(pairs.values.size()))
      .applyOnTheLeft(reduction.matrixQ());
  return pairs;
}

Solver selected_solver = nullptr;

/// Gaussian samples whose feature j has variance 1 / (1 + j).
Matrix<double> make_samples(size_t sample_count, size_t feature_count) {
  Matrix<double> x(sample_count, feature_count);
  Random random(0, 0);
  for (size_t i = 0; i < x.size(); ++i) x[i] = random.normal() / std::sqrt(1 + i % feature_count);
  return x;
}

/// The minimum time in milliseconds, over the calls that start within half a second.
double time_pca(Points x, std::int64_t component_count) {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double, std::milli> min_time(std::numeric_limits<double>::infinity());
  for (const auto deadline = Clock::now() + std::chrono::milliseconds(500);
       Clock::now() < deadline;) {
    const auto start = Clock::now();
    pca(x, {component_count});
    min_time = std::min<decltype(min_time)>(min_time, Clock::now() - start);
  }
  return min_time.count();
}

void print_row(Points x, std::int64_t component_count) {
  std::printf("| %zu x %zu | %s |", x.rows(), x.cols(), std::to_string(component_count).c_str());
  selected_solver = solve_without_eigen;
  const double baseline = time_pca(x, component_count);
  std::printf(" %.3f |", baseline);
  for (const Solver solver : {solve_with_eigen, solve_with_eigen_tridiagonalization}) {
    selected_solver = solver;
    std::printf(" %.2f |", time_pca(x, component_count) / baseline);
  }
  std::printf("\n");
}

}  // namespace

Eigenpairs compute_dense_eigenpairs(Matrix<double> matrix,
                                    const EigenpairCountFunction& get_pair_count,
                                    ThreadPool& thread_pool) {
  return selected_solver(std::move(matrix), get_pair_count, thread_pool);
}

}  // namespace lowdim

int main(int argument_count, char** arguments) try {
  lowdim::require(argument_count >= 3, "usage: lowdim_eigensolvers SAMPLES FEATURES...");
  std::printf(
      "| Input | Components | ms without Eigen | Ratio with Eigen's solver "
      "| Ratio with its tridiagonalization only |\n|---|---|---|---|---|\n");
  for (int i = 2; i < argument_count; ++i) {
    const auto x = lowdim::make_samples(std::stoul(arguments[1]), std::stoul(arguments[i]));
    const auto max_count = static_cast<std::int64_t>(std::min(x.rows(), x.cols()));
    lowdim::print_row(x.view(), std::min<std::int64_t>(10, max_count));
    lowdim::print_row(x.view(), max_count);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
