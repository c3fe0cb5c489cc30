#include "manifold/hyperbolic/contrastive_loss.hpp"
#include "matrix/rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/hyperbolic/contrastive_loss_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

void compute_pair_gradients(ContrastivePairs& pairs, Range points) {
  size_t max_pair_count = 0;
  for (size_t point = points.begin; point < points.end; ++point)
    max_pair_count = std::max(max_pair_count, pairs.others[point].size());
  Matrix<double> scratch = make_filled_matrix(3, max_pair_count + kMaxLanes, 0.0);
  double* const u = scratch.row(0);
  double* const inverse_sinh = scratch.row(1);
  double* const scores = scratch.row(2);
  ScaledRow from(pairs.rows.cols());

  for (size_t point = points.begin; point < points.end; ++point) {
    const size_t first = pairs.others.rows[point].begin;
    const size_t count = pairs.others[point].size();
    const size_t positive_count = pairs.positive_counts[point];
    const Index* others = pairs.others[point].begin();
    std::copy_n(pairs.rows.row(point), pairs.rows.cols(), from.data());
    lowdim::compute_reduced_distances(pairs.rows.view(), 1.0, Norm::l2, from, others, count, u);
    const double twice_weight = 2 * pairs.weights[point];
    for (size_t i = 0; i < count; ++i)
      u[i] = u[i] * twice_weight * pairs.weights[others[i]] + 1e-18;
    for (size_t i = 0; i < count; i += kDoubleLanes) {
      const Doubles cosh_minus_one = load_doubles(u + i);
      const Doubles sinh = hn::Sqrt(cosh_minus_one * (cosh_minus_one + constant(2)));
      Doubles power = constant(1) / (constant(1) + cosh_minus_one + sinh);
      for (int squaring = 0; squaring < pairs.log2_inverse_temperature; ++squaring) power *= power;
      store_doubles(constant(1) / sinh, inverse_sinh + i);
      store_doubles(power, scores + i);
    }

    double negative_score_sum = 0;
    for (size_t i = positive_count; i < count; ++i) negative_score_sum += scores[i];
    double negative_factor = 0;
    for (size_t i = 0; i < positive_count; ++i) {
      const double inverse = 1 / (negative_score_sum + scores[i]);
      scores[i] = negative_score_sum * inverse;
      negative_factor -= inverse;
    }
    if (positive_count > 0) scores[0] += pairs.first_positive_weight;
    for (size_t i = 0; i < count; ++i) {
      const double derivative = i < positive_count ? scores[i] : scores[i] * negative_factor;
      pairs.gradients[first + i] = {static_cast<float>(derivative * inverse_sinh[i]),
                                    static_cast<float>(derivative * inverse_sinh[i] * u[i]),
                                    static_cast<float>(std::abs(derivative))};
    }
  }
}

void sum_pair_gradients(const ContrastivePairs& pairs, Range points, PoincareOptimizer& optimizer) {
  const size_t dims = optimizer.dims();
  std::vector<std::pair<const double*, double>> sources;
  for (size_t point = points.begin; point < points.end; ++point) {
    const Range outgoing = pairs.others.rows[point];
    const Range incoming = pairs.incoming.rows[point];
    sources.resize(std::max(sources.size(), outgoing.size() + incoming.size()));
    size_t count = 0;
    double radial_sum = 0;
    double tangential_preconditioner = 0;
    double radial_preconditioner = 0;
    double absolute_radial_sum = 0;
    const auto add_pair = [&](Index other, ContrastivePairs::PairGradient gradient) {
      const double factor = gradient.over_sinh * pairs.weights[other];
      sources[count++] = {pairs.rows.row(other), factor};
      radial_sum += gradient.times_half_tanh;
      absolute_radial_sum += std::abs(gradient.times_half_tanh);
      tangential_preconditioner += std::abs(factor);
      radial_preconditioner += gradient.magnitude;
    };
    for (size_t pair_index = outgoing.begin; pair_index < outgoing.end; ++pair_index)
      add_pair(pairs.others.entries[pair_index], pairs.gradients[pair_index]);
    for (size_t pair_index = incoming.begin; pair_index < incoming.end; ++pair_index) {
      const ContrastivePairs::Incoming pair = pairs.incoming.entries[pair_index];
      add_pair(pair.from, pairs.gradients[pairs.others.rows[pair.from].begin + pair.offset]);
    }

    for (size_t axis = 0; axis < dims; axis += kDoubleLanes) {
      const Doubles coordinates = hn::Load(kF64, pairs.rows.row(point) + axis);
      Doubles sum = hn::Zero(kF64);
      for (size_t i = 0; i < count; ++i)
        sum = hn::MulAdd(constant(sources[i].second),
                         coordinates - hn::Load(kF64, sources[i].first + axis), sum);
      HWY_ALIGN double lanes[kDoubleLanes];
      hn::Store(sum, kF64, lanes);
      for (size_t lane = 0; lane < std::min(kDoubleLanes, dims - axis); ++lane)
        optimizer.gradient_terms.row(axis + lane)[point] = lanes[lane];
    }
    optimizer.gradient_terms.row(dims + PoincareOptimizer::kRadialTerm)[point] = radial_sum;
    optimizer.gradient_terms.row(dims + PoincareOptimizer::kTangentialPreconditioner)[point] =
        tangential_preconditioner;
    optimizer.gradient_terms.row(dims + PoincareOptimizer::kRadialPreconditioner)[point] =
        radial_preconditioner;
    optimizer.gradient_terms.row(dims + PoincareOptimizer::kSquaredNeighborDistance)[point] =
        absolute_radial_sum * optimizer.gaps[point] / (2 * tangential_preconditioner + 1e-100);
  }
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(compute_pair_gradients);
LOWDIM_KERNEL(sum_pair_gradients);
}  // namespace lowdim
#endif
