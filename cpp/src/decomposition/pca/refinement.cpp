#include "decomposition/pca/refinement.hpp"

#include <numeric>

#include "base/random.hpp"
#include "linalg/eigen_decompositions.hpp"
#include "linalg/gram_schmidt.hpp"
#include "linalg/product.hpp"

namespace lowdim {
namespace {

constexpr size_t kBatchSize = Panels<double>::kWidth;
/// Eigen's solver cannot be canceled, so larger problems use Lanczos.
constexpr size_t kMaxDenseSize = 256;
constexpr double kLanczosTolerance = 1e-12;
/// A stage accepts the eigenvalues above this fraction of its largest. The first stage's estimate
/// may have float32 precision.
constexpr double kFirstStageRange = 1e-3;
constexpr double kStageRange = 1e-6;
/// The residual is exact if at most this many features need the operator, and estimated otherwise.
constexpr size_t kMaxProbeCount = 256;

/// P (S + relative_error diag(S)) P, where P projects out the accepted eigenvectors. The ridge term
/// keeps the operator positive semi-definite despite rounding.
class DeflatedOperator {
 public:
  DeflatedOperator(const ScatterOperator& scatter, ThreadPool& thread_pool)
      : scatter_(scatter),
        size_(scatter.diagonal.size()),
        full_trace_(std::accumulate(scatter.diagonal.begin(), scatter.diagonal.end(), 0.0)),
        thread_pool_(thread_pool) {
    // One projection reduces the accepted directions by about 2⁻⁴⁰, and they must fall below the
    // standard deviation of the smallest feature.
    double smallest = full_trace_;
    for (const double value : scatter.diagonal)
      smallest = value > 0 ? std::min(smallest, value) : smallest;
    projection_count_ = 2 + (std::ilogb(full_trace_) - std::ilogb(smallest)) / 80;
  }

  size_t get_accepted_count() const { return values_.size(); }
  size_t get_nonzero_count() const { return nonzero_indices_.size(); }

  /// Accepts the pairs whose eigenvalues are at least `range` times the largest. One power
  /// iteration makes each entry of a vector accurate relative to the scale of its feature.
  void accept_leading_pairs(const Eigenpairs& pairs, double range) {
    size_t count = 1;
    while (count < pairs.values.size() && pairs.values[count] >= range * pairs.values[0]) ++count;
    const MatrixView<double> vectors = slice_rows(pairs.vectors.view(), {0, count});
    Matrix<double> images = apply(vectors, 1);
    for (size_t i = 0; i < count; ++i) {
      const double value = dot(vectors.row(i), images.row(i), size_);
      for (size_t col = 0; value > 0 && col < size_; ++col) images.row(i)[col] /= value;
      orthonormalize_row(images.data(), size_, 0, i);
      if (value > 2 * compute_ridge(images.row(i))) nonzero_indices_.push_back(values_.size());
      values_.push_back(value);
      thread_pool_.progress().poll();
    }
    // Cancellation in Gram-Schmidt amplifies the rounding error along the earlier stages' vectors.
    project_out_accepted(images);
    basis_.insert(basis_.end(), images.data(), images.row(count));
    basis_rows_ = pack_rows(get_basis(), thread_pool_);
    basis_columns_ = Panels<double>::from_columns(get_basis());
  }

  /// At least `count` leading eigenpairs of the operator divided by `trace`.
  Eigenpairs compute_leading_pairs(size_t count, double trace) const {
    if (size_ > kMaxDenseSize) {
      return compute_lanczos_eigenpairs([&](MatrixView<double> rows) { return apply(rows, trace); },
                                        size_, [count](const auto&) { return count; },
                                        kLanczosTolerance, kBatchSize, thread_pool_);
    }
    Matrix<double> identity = make_filled_matrix(size_, size_, 0.0);
    for (size_t i = 0; i < size_; ++i) identity.row(i)[i] = 1;
    return compute_qr_eigenpairs(apply(identity.view(), trace).view(),
                                 [this](const auto&) { return size_ - get_accepted_count(); });
  }

  /// The operator's trace, without rounding noise. Where S_jj - Σ λ v_j² would cancel, feature j is
  /// measured by a probe vector. Features that share a probe get random signs (Hutchinson, 1989).
  double compute_trace(size_t max_probe_count) const {
    if (get_accepted_count() == size_) return 0;
    std::vector<double> remainders = scatter_.diagonal;
    for (size_t i = 0; i < values_.size(); ++i) {
      const double* vector = get_basis().row(i);
      for (size_t col = 0; col < size_; ++col)
        remainders[col] -= values_[i] * vector[col] * vector[col];
    }
    double trace = 0;
    std::vector<size_t> canceled_features;
    for (size_t col = 0; col < size_; ++col) {
      if (remainders[col] > 1e-3 * scatter_.diagonal[col]) {
        trace += remainders[col];
      } else if (scatter_.diagonal[col] > 0) {
        canceled_features.push_back(col);
      }
    }
    Matrix<double> probes =
        make_filled_matrix(std::min(canceled_features.size(), max_probe_count), size_, 0.0);
    Random random(0, 0);
    for (size_t i = 0; i < canceled_features.size(); ++i)
      probes.row(i % probes.rows())[canceled_features[i]] = random.uniform() < 0.5 ? -1 : 1;
    project_out_accepted(probes);
    const Matrix<double> images = apply(probes.view(), 1);
    for (size_t i = 0; i < probes.rows(); ++i) {
      const double ridge = compute_ridge(probes.row(i));
      const double value = dot(probes.row(i), images.row(i), size_) - ridge;
      if (value > ridge) trace += value;
    }
    return trace;
  }

  /// The `count` largest accepted pairs, completed by vectors with no variance.
  Spectrum make_spectrum(size_t count) const {
    std::vector<std::pair<double, size_t>> ranked;
    ranked.reserve(get_nonzero_count());
    for (const size_t i : nonzero_indices_)
      ranked.emplace_back(values_[i] - compute_ridge(get_basis().row(i)), i);
    std::sort(ranked.rbegin(), ranked.rend());
    for (size_t i = 0; i < values_.size(); ++i) {
      if (!std::binary_search(nonzero_indices_.begin(), nonzero_indices_.end(), i))
        ranked.emplace_back(0, i);
    }

    Spectrum spectrum{{std::vector<double>(count), Matrix<double>(count, size_)},
                      get_nonzero_count() < count ? 0 : compute_residual()};
    for (size_t i = 0; i < ranked.size(); ++i) {
      if (i < count) {
        spectrum.pairs.values[i] = ranked[i].first;
        std::copy_n(get_basis().row(ranked[i].second), size_, spectrum.pairs.vectors.row(i));
      } else {
        spectrum.residual += ranked[i].first;
      }
    }
    if (count > ranked.size()) {
      const Matrix<double> complement = make_complement(count - ranked.size());
      std::copy_n(complement.data(), complement.size(), spectrum.pairs.vectors.row(ranked.size()));
    }
    return spectrum;
  }

 private:
  MatrixView<double> get_basis() const { return {basis_.data(), values_.size(), size_}; }

  /// The sum of the eigenvalues that were not accepted, by subtraction unless that cancels.
  double compute_residual() const {
    const double difference = full_trace_ - std::accumulate(values_.begin(), values_.end(), 0.0);
    if (difference > 1e-8 * full_trace_) return difference;
    return compute_trace(kBatchSize) == 0 ? 0 : compute_trace(kMaxProbeCount);
  }

  double compute_ridge(const double* vector) const {
    return scatter_.relative_error * compute_diagonal_form(vector, scatter_.diagonal);
  }

  void project_out_accepted(Matrix<double>& rows) const {
    for (int pass = 0; pass < projection_count_ && !basis_.empty(); ++pass) {
      const Matrix<double> overlap = multiply(
          multiply(rows.view(), basis_rows_, thread_pool_).view(), basis_columns_, thread_pool_);
      axpy(-1.0, overlap.data(), rows.size(), rows.data());
    }
  }

  /// The operator's product with each row, divided by `divisor`.
  Matrix<double> apply(MatrixView<double> rows, double divisor) const {
    Matrix<double> result(rows.rows, size_);
    for (size_t first = 0; first < rows.rows; first += kBatchSize) {
      Matrix<double> batch(std::min(kBatchSize, rows.rows - first), size_);
      std::copy_n(rows.row(first), batch.size(), batch.data());
      project_out_accepted(batch);
      Matrix<double> images = scatter_.apply(batch.view());
      for (size_t i = 0; i < batch.rows(); ++i) {
        for (size_t col = 0; col < size_; ++col) {
          images.row(i)[col] +=
              scatter_.relative_error * scatter_.diagonal[col] * batch.row(i)[col];
        }
      }
      project_out_accepted(images);
      std::transform(images.data(), images.row(images.rows()), result.row(first),
                     [divisor](double value) { return value / divisor; });
    }
    return result;
  }

  /// Orthonormal vectors that are orthogonal to the accepted ones.
  Matrix<double> make_complement(size_t count) const {
    Matrix<double> vectors(count, size_);
    Random random(0, 1);
    std::generate_n(vectors.data(), vectors.size(), [&] { return random.uniform() - 0.5; });
    project_out_accepted(vectors);
    for (size_t i = 0; i < count; ++i) {
      orthonormalize_row(vectors.data(), size_, 0, i);
      thread_pool_.progress().poll();
    }
    return vectors;
  }

  const ScatterOperator& scatter_;
  size_t size_;
  double full_trace_;
  ThreadPool& thread_pool_;
  int projection_count_;
  /// The accepted eigenvalues, including the ridge term, and their eigenvectors.
  std::vector<double> values_;
  std::vector<double> basis_;
  Panels<double> basis_rows_;
  Panels<double> basis_columns_;
  /// The accepted pairs whose eigenvalues exceed the rounding error.
  std::vector<size_t> nonzero_indices_;
};

}  // namespace

double compute_diagonal_form(const double* vector, const std::vector<double>& diagonal) {
  double sum = 0;
  for (size_t col = 0; col < diagonal.size(); ++col)
    sum += vector[col] * vector[col] * diagonal[col];
  return sum;
}

Spectrum refine_spectrum(const Eigenpairs& estimate, const ScatterOperator& scatter,
                         ThreadPool& thread_pool) {
  const size_t count = estimate.values.size();
  thread_pool.progress().begin_stage("eigenvectors");
  DeflatedOperator deflated(scatter, thread_pool);
  deflated.accept_leading_pairs(estimate, kFirstStageRange);
  while (deflated.get_nonzero_count() < count) {
    const double trace = deflated.compute_trace(kBatchSize);
    if (trace == 0) break;
    // Rounding noise in large features may outrank the eigenvalues that remain. Requesting one more
    // pair for each such vector so far bounds the number of stages.
    const size_t accepted_count = deflated.get_accepted_count();
    const size_t requested_count =
        std::min(count + accepted_count - 2 * deflated.get_nonzero_count(),
                 scatter.diagonal.size() - accepted_count);
    deflated.accept_leading_pairs(deflated.compute_leading_pairs(requested_count, trace),
                                  kStageRange);
  }
  return deflated.make_spectrum(count);
}

}  // namespace lowdim
