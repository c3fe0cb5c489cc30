// Perplexity calibration.
// Included inside the namespace of a SIMD target or of the GPU, which defines the lane operations.

/// Beyond this exponent a weight counts as 0, well before it would be subnormal.
constexpr float kMaxExponent = 50;
constexpr float kMaxScaledDistance = 1e30F;

struct Moments {
  float sum;
  float mean;
  float variance;
};

LOWDIM_LANE_FUNCTION Floats compute_weight(Floats exponent) {
  const Floats max_exponent = hn::Set(kF32, kMaxExponent);
  return hn::IfThenElseZero(hn::Lt(exponent, max_exponent),
                            hn::Exp(kF32, hn::Neg(hn::Min(exponent, max_exponent))));
}

/// The sum of the weights exp(-t), and the weighted mean and variance of t = β x.
LOWDIM_LANE_FUNCTION Moments compute_moments(const float* x, size_t padded_count, float beta) {
  Floats sum = hn::Zero(kF32);
  Floats first_moment = sum;
  Floats second_moment = sum;
  for (size_t i = 0; i < padded_count; i += kLanes) {
    const Floats t =
        hn::Min(hn::Mul(hn::LoadU(kF32, x + i), hn::Set(kF32, beta)), hn::Set(kF32, kMaxExponent));
    const Floats weight = compute_weight(t);
    sum = hn::Add(sum, weight);
    first_moment = hn::MulAdd(weight, t, first_moment);
    second_moment = hn::MulAdd(hn::Mul(weight, t), t, second_moment);
  }
  const float total = hn::ReduceSum(kF32, sum);
  const float mean = hn::ReduceSum(kF32, first_moment) / total;
  return {total, mean, hn::ReduceSum(kF32, second_moment) / total - mean * mean};
}

LOWDIM_HOST_DEVICE inline void calibrate_perplexity(const double* distances, size_t count,
                                                    double perplexity, float* weights) {
  const double nearest = distances[0];
  const size_t tie_count = count_at_most({distances, distances + count}, nearest);
  if (static_cast<double>(tie_count) >= perplexity) {
    // No bandwidth is small enough. In the limit the weight is uniform over the tied neighbors.
    for (size_t i = 0; i < count; ++i)
      weights[i] = i < tie_count ? 1.0F / static_cast<float>(tie_count) : 0;
    return;
  }

  // x = d² - nearest², relative to its value at the neighbor whose rank is the perplexity.
  const double reference_distance = distances[static_cast<size_t>(std::ceil(perplexity)) - 1];
  const size_t padded_count = round_up(count, kLanes);
  float* x = weights;
  for (size_t i = 0; i < count; ++i) {
    const double ratio = (distances[i] - nearest) / (reference_distance - nearest) *
                         ((distances[i] + nearest) / (reference_distance + nearest));
    x[i] = static_cast<float>(ratio < kMaxScaledDistance ? ratio : kMaxScaledDistance);
  }
  for (size_t i = count; i < padded_count; ++i) x[i] = kMaxScaledDistance;

  // Newton's method on log β, safeguarded by bisection. The entropy is log sum + mean, and its
  // derivative is -variance.
  const auto target = static_cast<float>(std::log(perplexity));
  float low = -60;
  float high = 60;
  float log_beta = 1.2F;
  Moments moments = compute_moments(x, padded_count, std::exp(log_beta));
  for (int iteration = 0; iteration < 60; ++iteration) {
    const float entropy_error = std::log(moments.sum) + moments.mean - target;
    if (std::abs(entropy_error) < 1e-5F) break;
    (entropy_error > 0 ? low : high) = log_beta;
    const float next =
        log_beta + std::clamp(entropy_error / std::max(moments.variance, 1e-6F), -3.0F, 3.0F);
    log_beta = low < next && next < high ? next : (low + high) / 2;
    moments = compute_moments(x, padded_count, std::exp(log_beta));
  }
  const Floats beta = hn::Set(kF32, std::exp(log_beta));
  for (size_t i = 0; i < padded_count; i += kLanes) {
    const Floats weight = compute_weight(hn::Mul(hn::LoadU(kF32, x + i), beta));
    hn::StoreU(hn::Mul(weight, hn::Set(kF32, 1 / moments.sum)), kF32, weights + i);
  }
}
