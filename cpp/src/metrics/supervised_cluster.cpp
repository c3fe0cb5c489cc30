// Supervised clustering metrics, which compare two labelings.
#include <cmath>

#include "lowdim/metrics.hpp"
#include "metrics/encoded_labels.hpp"

namespace lowdim {
namespace {

using Sizes = std::vector<std::int64_t>;

/// The marginals and the nonzero cell counts of two labelings' contingency table.
struct ContingencyTable {
  ContingencyTable(const Labels& first, const Labels& second) {
    require(first.size() == second.size(), Parameter("labels_true"), " has ", first.size(),
            " values, but labels_pred has ", second.size());
    const EncodedLabels a(first.data(), first.size());
    const EncodedLabels b(second.data(), second.size());
    Labels joint_codes(first.size());
    for (size_t row = 0; row < joint_codes.size(); ++row)
      joint_codes[row] = std::int64_t{a.codes[row]} << 32 | b.codes[row];
    row_sums = a.sizes;
    column_sums = b.sizes;
    cell_counts = EncodedLabels(joint_codes.data(), joint_codes.size()).sizes;
  }

  bool is_same_partition() const {
    return cell_counts.size() == row_sums.size() && cell_counts.size() == column_sums.size();
  }

  Sizes row_sums;
  Sizes column_sums;
  Sizes cell_counts;
};

std::int64_t count_pairs_within(const Sizes& sizes) {
  std::int64_t pairs = 0;
  for (const std::int64_t size : sizes) pairs += size * (size - 1) / 2;
  return pairs;
}

double compute_entropy(const Sizes& sizes, size_t total) {
  double sum = 0;
  for (const std::int64_t size : sizes) {
    const double probability = static_cast<double>(size) / static_cast<double>(total);
    sum -= probability * std::log(probability);
  }
  return sum;
}

}  // namespace

double adjusted_rand_score(const Labels& labels_true, const Labels& labels_pred) {
  const ContingencyTable table(labels_true, labels_pred);
  if (table.is_same_partition()) return 1;
  const std::int64_t all_pairs =
      count_pairs_within({static_cast<std::int64_t>(labels_true.size())});
  const std::int64_t true_pairs = count_pairs_within(table.row_sums);
  const std::int64_t predicted_pairs = count_pairs_within(table.column_sums);
  const std::int64_t shared_pairs = count_pairs_within(table.cell_counts);
  // Products of pair counts overflow 64 bits from about 100,000 samples. In this form, by the pair
  // confusion matrix, no term exceeds the divisor.
  const auto multiply_counts = [](std::int64_t a, std::int64_t b) {
    return static_cast<double>(a) * static_cast<double>(b);
  };
  return 2 *
         (multiply_counts(shared_pairs, all_pairs - true_pairs - predicted_pairs + shared_pairs) -
          multiply_counts(true_pairs - shared_pairs, predicted_pairs - shared_pairs)) /
         (multiply_counts(true_pairs, all_pairs - predicted_pairs) +
          multiply_counts(predicted_pairs, all_pairs - true_pairs));
}

double normalized_mutual_info_score(const Labels& labels_true, const Labels& labels_pred,
                                    Average average_method) {
  const ContingencyTable table(labels_true, labels_pred);
  if (table.is_same_partition()) return 1;
  if (table.row_sums.size() == 1 || table.column_sums.size() == 1) return 0;
  const size_t n = labels_true.size();
  const double a = compute_entropy(table.row_sums, n);
  const double b = compute_entropy(table.column_sums, n);
  const double mean = average_method == Average::arithmetic  ? (a + b) / 2
                      : average_method == Average::geometric ? std::sqrt(a * b)
                      : average_method == Average::min       ? std::min(a, b)
                                                             : std::max(a, b);
  return std::clamp((a + b - compute_entropy(table.cell_counts, n)) / mean, 0.0, 1.0);
}

}  // namespace lowdim
