#include "decomposition/pca/minka.hpp"

#include <cmath>

namespace lowdim {
namespace {

/// log(larger - smaller). A tie counts as a gap of one rounding error, so the result is finite.
double compute_log_gap(double larger, double smaller) {
  return std::log(std::max(larger - smaller, 0x1p-52 * larger));
}

}  // namespace

// The Laplace approximation of the evidence for k of d dimensions, given n samples, is
//   p(U) (∏_{i≤k} λ_i)^(-n/2) v^(-n(d-k)/2) (2π)^((m+k)/2) |A|^(-1/2) n^(-k/2), where
//   v = mean_{j>k} λ_j,  m = dk - k(k+1)/2,
//   p(U) = 2^(-k) ∏_{i≤k} Γ((d-i+1)/2) π^(-(d-i+1)/2),
//   |A| = ∏_{i≤k} ∏_{j>i} n (1/μ_j - 1/μ_i)(λ_i - λ_j),  μ_j = λ_j if j ≤ k, and v otherwise.
size_t estimate_dimension(const std::vector<double>& eigenvalues, std::int64_t sample_count) {
  const size_t size = eigenvalues.size();
  const size_t rank = size - std::count(eigenvalues.begin(), eigenvalues.end(), 0.0);
  // With v = 0 the evidence is unbounded.
  if (rank < size) return std::max<size_t>(rank, 1);

  std::vector<double> tail_sums(size);
  std::partial_sum(eigenvalues.rbegin(), eigenvalues.rend(), tail_sums.rbegin());
  const auto n = static_cast<double>(sample_count);
  // log(1/smaller - 1/larger), whose reciprocals could overflow.
  const auto compute_log_inverse_gap = [](double larger, double smaller) {
    return compute_log_gap(larger, smaller) - std::log(larger) - std::log(smaller);
  };
  // The logarithm of the factors without v, to which each component adds its own.
  double log_signal_factor = 0;
  double max_log_evidence = -HUGE_VAL;
  size_t best_count = 1;
  for (size_t count = 1; count < size; ++count) {
    const double value = eigenvalues[count - 1];
    const auto noise_dims = static_cast<double>(size - count);
    const double half_dims = (noise_dims + 1) / 2;
    // The powers of π cancel, since m + k grows by 2 half_dims.
    log_signal_factor += std::lgamma(half_dims) - std::log(2.0) + half_dims * std::log(2 / n) -
                         n / 2 * std::log(value);
    for (size_t j = count; j < size; ++j)
      log_signal_factor -= compute_log_gap(value, eigenvalues[j]) / 2;
    for (size_t i = 0; i + 1 < count; ++i)
      log_signal_factor -= compute_log_inverse_gap(eigenvalues[i], value) / 2;

    // A count that splits a repeated eigenvalue has |A| = 0, where the approximation fails.
    if (eigenvalues[count] > (1 - 1e-12) * value) continue;
    const double noise = tail_sums[count] / noise_dims;
    double log_evidence = log_signal_factor - n * noise_dims / 2 * std::log(noise);
    for (size_t i = 0; i < count; ++i)
      log_evidence -= noise_dims / 2 * compute_log_inverse_gap(eigenvalues[i], noise);
    if (log_evidence > max_log_evidence) {
      max_log_evidence = log_evidence;
      best_count = count;
    }
  }
  return best_count;
}

}  // namespace lowdim
