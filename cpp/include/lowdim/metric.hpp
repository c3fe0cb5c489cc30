#pragma once

#include <functional>
#include <limits>

#include "lowdim/table.hpp"

namespace lowdim {

/// Writes the distance from query i to sample j to `out[i * sample count + j]`. Distances must be
/// finite, symmetric and not negative. It is called on blocks of the data, from several threads.
using DistanceFunction =
    std::function<void(const Table& queries, const Table& samples, double* out)>;

/// A distance between samples, with its parameter. The definitions are SciPy's. k-means supports
/// `euclidean` and `cosine`, and Ward linkage `euclidean` and `precomputed`.
class Metric {
 public:
  enum class Kind {
    euclidean,
    cosine,
    manhattan,
    chebyshev,
    correlation,
    poincare,
    precomputed,
    sqeuclidean,
    haversine,
    hamming,
    jaccard,
    braycurtis,
    canberra,
    minkowski,
    custom,
  };

  static const Metric euclidean;
  /// 1 - cos(angle). An all-zero sample is at distance 0 from other all-zero samples, and 1 from
  /// the rest.
  static const Metric cosine;
  static const Metric manhattan;
  /// The maximum absolute difference over the features.
  static const Metric chebyshev;
  /// The cosine distance after subtracting each sample's mean.
  static const Metric correlation;
  /// The samples are dense points in the Poincaré ball of curvature -1.
  static const Metric poincare;
  /// The input is a square distance matrix.
  static const Metric precomputed;
  /// The squared Euclidean distance.
  static const Metric sqeuclidean;
  /// The angle between two dense samples of latitude and longitude, all in radians.
  static const Metric haversine;
  /// The fraction of the features that differ.
  static const Metric hamming;
  /// 1 - intersection / union of the sets of nonzero features, or 0 if both are empty.
  static const Metric jaccard;
  /// Σ|a - b| / Σ|a + b|, or 0 for two all-zero samples.
  static const Metric braycurtis;
  /// Σ|a - b| / (|a| + |b|), over the features in which either is nonzero.
  static const Metric canberra;

  /// (Σ|a - b|^p)^(1/p), for a positive `p`.
  static constexpr Metric minkowski(double p) {
    if (p == 1) return Metric(Kind::manhattan);
    if (p == 2) return Metric(Kind::euclidean);
    if (p == std::numeric_limits<double>::infinity()) return Metric(Kind::chebyshev);
    return {Kind::minkowski, p, nullptr};
  }
  /// `function` must outlive every use of the metric, including an index or model that stores it.
  static constexpr Metric custom(const DistanceFunction* function) {
    return {Kind::custom, 0, function};
  }

  constexpr Metric() = default;
  /// For the kinds that have no parameter.
  explicit constexpr Metric(Kind kind) : kind_(kind) {}

  constexpr Kind kind() const { return kind_; }
  constexpr double p() const { return p_; }
  constexpr const DistanceFunction* function() const { return function_; }
  /// Allows `switch (metric)` with labels such as `case Metric::cosine`.
  constexpr operator Kind() const { return kind_; }

  friend constexpr bool operator==(Metric a, Metric b) {
    return a.kind_ == b.kind_ && a.p_ == b.p_ && a.function_ == b.function_;
  }
  friend constexpr bool operator!=(Metric a, Metric b) { return !(a == b); }

 private:
  constexpr Metric(Kind kind, double p, const DistanceFunction* function)
      : kind_(kind), p_(p), function_(function) {}

  Kind kind_ = Kind::euclidean;
  double p_ = 0;
  const DistanceFunction* function_ = nullptr;
};

inline constexpr Metric Metric::euclidean{Kind::euclidean};
inline constexpr Metric Metric::cosine{Kind::cosine};
inline constexpr Metric Metric::manhattan{Kind::manhattan};
inline constexpr Metric Metric::chebyshev{Kind::chebyshev};
inline constexpr Metric Metric::correlation{Kind::correlation};
inline constexpr Metric Metric::poincare{Kind::poincare};
inline constexpr Metric Metric::precomputed{Kind::precomputed};
inline constexpr Metric Metric::sqeuclidean{Kind::sqeuclidean};
inline constexpr Metric Metric::haversine{Kind::haversine};
inline constexpr Metric Metric::hamming{Kind::hamming};
inline constexpr Metric Metric::jaccard{Kind::jaccard};
inline constexpr Metric Metric::braycurtis{Kind::braycurtis};
inline constexpr Metric Metric::canberra{Kind::canberra};

}  // namespace lowdim
