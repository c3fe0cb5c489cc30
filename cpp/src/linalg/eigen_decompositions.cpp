#include "linalg/eigen_decompositions.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

namespace lowdim {
namespace {

template <class T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T>
Eigen::MatrixXd convert_to_eigen(MatrixView<T> matrix) {
  return Eigen::Map<const RowMajorMatrix<T>>(matrix.data, static_cast<Eigen::Index>(matrix.rows),
                                             static_cast<Eigen::Index>(matrix.cols))
      .template cast<double>();
}

template <class T, class Expression>
Matrix<T> convert_from_eigen(const Expression& matrix) {
  Matrix<T> result(matrix.rows(), matrix.cols());
  Eigen::Map<RowMajorMatrix<T>>(result.data(), matrix.rows(), matrix.cols()) =
      matrix.template cast<T>();
  return result;
}

}  // namespace

Eigenpairs compute_qr_eigenpairs(MatrixView<double> matrix,
                                 const EigenpairCountFunction& get_pair_count) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(convert_to_eigen(matrix));
  const auto descending_values = solver.eigenvalues().reverse();
  std::vector<double> values(descending_values.begin(), descending_values.end());
  values.resize(std::min(get_pair_count(values), values.size()));
  const auto vectors = solver.eigenvectors().rightCols(static_cast<Eigen::Index>(values.size()));
  return {std::move(values), convert_from_eigen<double>(vectors.rowwise().reverse().transpose())};
}

Matrix<float> make_orthonormal_basis(MatrixView<float> columns, size_t count,
                                     ThreadPool& thread_pool) {
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(convert_to_eigen(columns));
  thread_pool.progress().poll();
  Eigen::MatrixXd basis = Eigen::MatrixXd::Identity(qr.rows(), static_cast<Eigen::Index>(count));
  thread_pool.parallel_for_blocks(count, 128, [&](Range range, size_t) {
    basis
        .middleCols(static_cast<Eigen::Index>(range.begin), static_cast<Eigen::Index>(range.size()))
        .applyOnTheLeft(qr.householderQ());
  });
  return convert_from_eigen<float>(basis);
}

BlockReflector make_block_reflector(MatrixView<float> columns, ThreadPool& thread_pool) {
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(convert_to_eigen(columns));
  thread_pool.progress().poll();
  // The rows of I - Q lie in the span of the Householder vectors.
  const Eigen::MatrixXd vectors = qr.matrixQR().triangularView<Eigen::UnitLower>();
  const Eigen::HouseholderQR<Eigen::MatrixXd> span_qr(vectors);
  thread_pool.progress().poll();
  const Eigen::MatrixXd span =
      span_qr.householderQ() * Eigen::MatrixXd::Identity(qr.rows(), qr.cols());
  thread_pool.progress().poll();
  const Eigen::MatrixXd rotated = qr.householderQ() * span;
  return {convert_from_eigen<float>(span - rotated), convert_from_eigen<float>(span.transpose())};
}

}  // namespace lowdim
