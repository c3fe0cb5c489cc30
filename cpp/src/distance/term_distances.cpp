#include "distance/term_distances.hpp"

#include "base/validation.hpp"
#include "distance/bit_distances.hpp"
#include "matrix/duplicates.hpp"

namespace lowdim {
namespace {

using Kind = Metric::Kind;

/// A difference below this fraction of its operands has lost too many digits.
constexpr double kCancellation = 1.0 / 64;

Term choose_term(Metric metric) {
  switch (metric.kind()) {
    case Kind::manhattan:
    case Kind::braycurtis:
      return Term::absolute_difference;
    case Kind::chebyshev:
      return Term::max_difference;
    case Kind::minkowski:
      return Term::power;
    case Kind::canberra:
      return Term::canberra;
    case Kind::hamming:
      return Term::mismatch;
    default:
      return Term::product;
  }
}

bool is_angular(Metric metric) {
  return metric == Metric::cosine || metric == Metric::correlation;
}

double choose_term_scale(Metric metric, double max_abs) {
  if (is_angular(metric) || metric == Metric::hamming || metric == Metric::jaccard) return 1;
  // Differences between samples are then below 1, so that no power overflows.
  return get_safe_scale(max_abs) * (metric.kind() == Kind::minkowski ? 0x1p-402 : 1);
}

/// The contribution of one feature to the distance. For `Term::product`, the squared difference.
double compute_term(Term term, double p, double a, double b) {
  const double difference = std::abs(a - b);
  if (difference == 0) return 0;
  switch (term) {
    case Term::product:
      return difference * difference;
    case Term::power:
      return std::pow(difference, p);
    case Term::canberra:
      return difference / (std::abs(a) + std::abs(b));
    case Term::mismatch:
      return 1;
    default:
      return difference;
  }
}

/// Scales a row's stored `values` to unit length about its mean, and returns the scaled mean. A row
/// without implicit zeros is centered in place, and a constant one becomes exactly 0.
double standardize_row(Span<double> values, size_t feature_count) {
  if (values.size() == 0) return 0;
  double max_abs = 0;
  for (const double value : values) max_abs = std::max(max_abs, std::abs(value));
  const double scale = get_safe_scale(max_abs);
  const auto zero_count = static_cast<double>(feature_count - values.size());
  const double shift = zero_count == 0 ? values[0] * scale : 0;
  double mean = 0;
  for (double& value : values) mean += value = value * scale - shift;
  mean /= static_cast<double>(feature_count);
  double sum_of_squares = zero_count * mean * mean;
  for (const double value : values) sum_of_squares += (value - mean) * (value - mean);
  const double length = sum_of_squares > 0 ? std::sqrt(sum_of_squares) : 1;
  for (double& value : values) value = (zero_count == 0 ? value - mean : value) / length;
  return zero_count == 0 ? 0 : mean / length;
}

size_t count_nonzeros(Points values) {
  return values.visit([](auto view) -> size_t {
    return std::count_if(view.data, view.row(view.rows), [](auto value) { return value != 0; });
  });
}

}  // namespace

TermDistances::TermDistances(const MetricInput& input, const std::vector<Index>& rows,
                             ThreadPool& thread_pool)
    : PairwiseDistances(rows.size()),
      metric_(input.metric()),
      term_(choose_term(metric_)),
      scale_(choose_term_scale(metric_, input.max_abs())),
      feature_count_(get_column_count(input.table())),
      column_count_(feature_count_) {
  size_t value_count = count_nonzeros(get_values(input.table()));
  const auto* sparse = std::get_if<SparseRows>(&input.table());
  if (sparse == nullptr && 2 * value_count > input.size() * feature_count_) {
    stores_zeros_ = true;
    value_count = input.size() * feature_count_;
  }
  require_memory("this metric", 12.0 * static_cast<double>(value_count));
  if (sparse != nullptr && feature_count_ > 2 * sparse->values.rows()) {
    auto& used = used_features_.emplace(sparse->columns, sparse->columns + sparse->values.rows());
    std::sort(used.begin(), used.end());
    used.erase(std::unique(used.begin(), used.end()), used.end());
    column_count_ = 2 * used.size() + 1;
  }
  samples_.values.reserve(value_count);
  samples_.columns.reserve(value_count);
  for (const Index row : rows) {
    append_row(input.table(), row, samples_, stores_zeros_);
    if (samples_.size() % 256 == 0) thread_pool.progress().poll();
  }
}

void TermDistances::append_row(const Table& x, size_t row, ScaledSparseRows& rows,
                               bool keeps_zeros) const {
  const size_t first = rows.values.size();
  for_each_entry(x, row, [&](Index column, double value) {
    if (value == 0 && !keeps_zeros) return;
    if (used_features_) {
      const auto next = std::lower_bound(used_features_->begin(), used_features_->end(), column);
      const bool is_used = next != used_features_->end() && *next == column;
      column = 2 * (next - used_features_->begin()) + (is_used ? 1 : 0);
    }
    rows.columns.push_back(column);
    rows.values.push_back(metric_ == Metric::jaccard ? 1 : value * scale_);
    rows.has_negative_value |= value < 0;
  });
  const Span<double> values{rows.values.data() + first, rows.values.data() + rows.values.size()};
  if (metric_ == Metric::correlation) rows.means.push_back(standardize_row(values, feature_count_));
  if (metric_ == Metric::cosine) {
    const double length = l2_norm(values.begin(), values.size());
    for (double& value : values) value /= length;
  }
  double norm = 0;
  for (const double value : values) {
    const double term = compute_term(term_, metric_.p(), value, 0);
    norm = term_ == Term::max_difference ? std::max(norm, term) : norm + term;
  }
  if (is_angular(metric_) && norm == 0) {
    // A row without a direction counts as a unit vector that is orthogonal to all other rows.
    rows.values.resize(first);
    rows.columns.resize(first);
    norm = 1;
  }
  rows.norms.push_back(norm);
  rows.starts.push_back(rows.values.size());
}

template <class Function>
void TermDistances::for_each_feature(const ScaledSparseRows& queries, size_t query, size_t sample,
                                     const Function& function) const {
  constexpr Index kEndColumn = std::numeric_limits<Index>::max();
  Range a = queries.get_entries(query);
  Range b = samples_.get_entries(sample);
  while (a.size() > 0 || b.size() > 0) {
    const Index first = a.size() > 0 ? queries.columns[a.begin] : kEndColumn;
    const Index second = b.size() > 0 ? samples_.columns[b.begin] : kEndColumn;
    function(first <= second ? queries.values[a.begin++] : 0,
             second <= first ? samples_.values[b.begin++] : 0);
  }
}

double TermDistances::compute_directly(const ScaledSparseRows& queries, size_t query,
                                       size_t sample) const {
  const auto sum_over_features = [&](const auto& function) {
    double sum = 0;
    for_each_feature(queries, query, sample, [&](double a, double b) { sum += function(a, b); });
    return sum;
  };
  if (metric_ == Metric::correlation) {
    const double shift = queries.means[query] - samples_.means[sample];
    auto zero_count = static_cast<double>(feature_count_);
    const double sum = sum_over_features([&](double a, double b) {
      --zero_count;
      return (a - b - shift) * (a - b - shift);
    });
    return sum + zero_count * shift * shift;
  }
  if (term_ == Term::max_difference || term_ == Term::power) {
    double maximum = 0;
    for_each_feature(queries, query, sample,
                     [&](double a, double b) { maximum = std::max(maximum, std::abs(a - b)); });
    if (term_ == Term::max_difference || maximum == 0) return maximum;
    // Relative to the largest difference, the sum neither overflows nor underflows.
    const double sum = sum_over_features(
        [&](double a, double b) { return std::pow(std::abs(a - b) / maximum, metric_.p()); });
    return maximum * std::pow(sum, 1 / metric_.p());
  }
  const double sum =
      sum_over_features([&](double a, double b) { return compute_term(term_, 0, a, b); });
  if (metric_ != Metric::braycurtis || sum == 0) return sum;
  const double divisor = sum_over_features([](double a, double b) { return std::abs(a + b); });
  require(divisor > 0, "the braycurtis distance is infinite between sample ", sample,
          " and its negation in ", Parameter("X"));
  return sum / divisor;
}

inline double TermDistances::finish_sum(const ScaledSparseRows& queries, size_t query,
                                        size_t sample, double sum, double absolute_sum) const {
  const double norms = queries.norms[query] + samples_.norms[sample];
  const double min_accurate = stores_zeros_ ? 0 : norms * kCancellation;
  const double zero_terms = stores_zeros_ ? 0 : queries.norms[query];
  double reduced = term_ == Term::product ? norms - 2 * sum : zero_terms + sum;
  switch (metric_.kind()) {
    case Kind::jaccard:
      return compute_jaccard_distance(norms, sum);
    case Kind::hamming:
      return reduced;
    case Kind::chebyshev:
      // The sample's other features differ by at most the query's norm.
      return sum >= queries.norms[query] ? sum : -1;
    case Kind::minkowski:
      return reduced > std::max(min_accurate, 1e-280) && std::max(reduced, norms) < 1e280
                 ? std::pow(reduced, 1 / metric_.p())
                 : -1;
    case Kind::braycurtis: {
      const bool has_negative_value = queries.has_negative_value || samples_.has_negative_value;
      const double divisor = has_negative_value ? zero_terms + absolute_sum : norms;
      return std::min(reduced, divisor) > min_accurate ? reduced / divisor : -1;
    }
    case Kind::correlation: {
      const double shift = queries.means[query] - samples_.means[sample];
      reduced -= static_cast<double>(feature_count_) * shift * shift;
      [[fallthrough]];
    }
    case Kind::cosine:
      if (queries.get_entries(query).size() + samples_.get_entries(sample).size() == 0) return 0;
      [[fallthrough]];
    default:
      return reduced >= min_accurate ? reduced : -1;
  }
}

void TermDistances::compute_reduced(const DistanceBlock& block, DistanceWorkspace& slots) const {
  ScaledSparseRows queries;
  for (const Index row : block.query_rows) append_row(block.queries.table(), row, queries, false);
  // The columns that no query stores share slot 0.
  slots.resize(column_count_);
  Index slot_count = 1;
  for (const Index column : queries.columns) {
    if (slots[column] == 0) slots[column] = slot_count++;
  }
  Matrix<double> values = make_filled_matrix(slot_count, kMaxBlockQueries, 0.0);
  for (size_t query = 0; query < queries.size(); ++query) {
    for (size_t entry = queries.starts[query]; entry < queries.starts[query + 1]; ++entry)
      values.row(slots[queries.columns[entry]])[query] = queries.values[entry];
  }
  const QueryPanel panel{slots.data(), values.data()};

  constexpr size_t kChunkSize = 64;
  const bool needs_absolute_sums =
      metric_ == Metric::braycurtis && (queries.has_negative_value || samples_.has_negative_value);
  double sums[kChunkSize * kMaxBlockQueries];
  double absolute_sums[kChunkSize * kMaxBlockQueries];
  for (size_t first = 0; first < block.samples.size(); first += kChunkSize) {
    const size_t count = std::min(kChunkSize, block.samples.size() - first);
    const Span<const Index> chunk{&block.samples[first], &block.samples[first] + count};
    sum_terms(term_, metric_.p(), !stores_zeros_, samples_, chunk, panel, sums);
    if (needs_absolute_sums)
      sum_terms(Term::absolute_sum, 0, !stores_zeros_, samples_, chunk, panel, absolute_sums);
    for (size_t query = 0; query < queries.size(); ++query) {
      double* out = block.out + query * block.stride + first;
      for (size_t i = 0; i < count; ++i) {
        const size_t lane = i * kMaxBlockQueries + query;
        const double reduced = finish_sum(queries, query, chunk[i], sums[lane],
                                          needs_absolute_sums ? absolute_sums[lane] : 0);
        out[i] = reduced >= 0 ? reduced : compute_directly(queries, query, chunk[i]);
      }
      // The distance grows as the feature count to the power of 1 / p.
      if (term_ == Term::power && metric_.p() < 1) {
        require(std::isfinite(*std::max_element(out, out + count) / scale_), Parameter("p"), "=",
                metric_.p(), " is so small that minkowski distances overflow float64");
      }
    }
  }
  for (const Index column : queries.columns) slots[column] = 0;
}

void TermDistances::to_distances(double* reduced, size_t count) const {
  const auto convert = [&](const auto& function) {
    std::transform(reduced, reduced + count, reduced, function);
  };
  switch (metric_.kind()) {
    case Kind::euclidean:
      return convert([scale = scale_](double value) { return std::sqrt(value) / scale; });
    case Kind::sqeuclidean:
      return convert([scale = scale_](double value) { return value / scale / scale; });
    case Kind::cosine:
    case Kind::correlation:
      return convert([](double value) { return value / 2; });
    case Kind::hamming:
      return convert([&](double value) { return value / static_cast<double>(feature_count_); });
    case Kind::braycurtis:
    case Kind::canberra:
      return;
    default:
      return convert([scale = scale_](double value) { return value / scale; });
  }
}

double TermDistances::estimate_pair_cost() const {
  const double mean_length =
      static_cast<double>(samples_.values.size()) / static_cast<double>(size());
  return (mean_length + 8) * (term_ == Term::power ? 10 : 0.5);
}

}  // namespace lowdim
