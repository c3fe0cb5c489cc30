// Each stage of t-SNE on each device, against its float64 oracle.
#include "support.hpp"

namespace lowdim::tests {
namespace {

Samples compute_affinities(Points x, double perplexity, size_t k,
                           Metric metric = Metric::euclidean) {
  const auto compute_entropy = [](const Doubles& weights) {
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    double entropy = 0;
    for (const double weight : weights)
      entropy -= weight > 0 ? weight / sum * std::log(weight / sum) : 0;
    return entropy;
  };
  Samples conditional = compute_directed_weights(
      x, k, metric,
      [](double distance, double nearest) { return distance * distance - nearest * nearest; },
      compute_entropy, std::log(perplexity));
  for (size_t row = 0; row < x.rows(); ++row) {
    double* weights = &conditional.at(row, 0);
    const double sum = std::accumulate(weights, weights + x.rows(), 0.0);
    for (size_t col = 0; col < x.rows(); ++col) weights[col] /= sum;
  }
  return symmetrize_matrix(
      conditional, [&](double a, double b) { return (a + b) / static_cast<double>(2 * x.rows()); });
}

/// Calls `visit(i, j, w)` for each ordered pair, with w = 1 / (1 + d² / dof).
template <class Visit>
void for_each_pair(const Samples& embedding, double dof, const Visit& visit) {
  const MatrixView<double> y = embedding.view();
  for (size_t i = 0; i < y.rows; ++i) {
    for (size_t j = 0; j < y.rows; ++j) {
      double square = 0;
      for (size_t axis = 0; axis < y.cols; ++axis)
        square += (y.row(i)[axis] - y.row(j)[axis]) * (y.row(i)[axis] - y.row(j)[axis]);
      if (i != j) visit(i, j, 1 / (1 + square / dof));
    }
  }
}

double compute_divergence(const Samples& p, const Samples& embedding, double dof = 1) {
  double z = 0;
  double sum = 0;
  for_each_pair(embedding, dof, [&](size_t i, size_t j, double w) {
    const double affinity = p.values[i * p.cols + j];
    const double q = dof == 1 ? w : std::pow(w, dof);
    z += q;
    sum += affinity > 0 ? affinity * std::log(affinity / q) : 0;
  });
  return sum + std::log(z);
}

double compute_norm(const Doubles& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

/// The gradient's error, relative to the norm of the repulsive term.
double compute_repulsion_error(Points x, const Samples& embedding, TsneOptions options) {
  options.n_components = static_cast<std::int64_t>(embedding.cols);
  const Samples p = to_dense(tsne_affinities(x, options));
  Doubles errors = flatten(tsne_objective(x, embedding.view(), options).gradient);
  Doubles repulsion(errors.size());
  double z = 0;
  for_each_pair(embedding, options.dof, [&](size_t i, size_t j, double w) {
    const double q = options.dof == 1 ? w : std::pow(w, options.dof);
    z += q;
    for (size_t axis = 0; axis < embedding.cols; ++axis) {
      const double force = 4 * w * (embedding.view().row(i)[axis] - embedding.view().row(j)[axis]);
      errors[i * embedding.cols + axis] -= p.values[i * p.cols + j] * force;
      repulsion[i * embedding.cols + axis] += q * force;
    }
  });
  for (size_t i = 0; i < errors.size(); ++i) errors[i] += repulsion[i] / z;
  return compute_norm(errors) / compute_norm(repulsion) * z;
}

/// Twelve clusters in a box whose sides differ, in values that float32 holds.
Samples make_clustered_embedding(size_t count, size_t dims, double span) {
  constexpr double kSides[] = {1, 0.4, 0.7};
  const Samples centers = make_normal_samples(12, dims, 0.2, 1);
  Samples embedding = make_normal_samples(count, dims, 0.04);
  for (size_t i = 0; i < embedding.values.size(); ++i)
    embedding.values[i] =
        static_cast<float>(span * kSides[i % dims] *
                           (embedding.values[i] + centers.values[i % centers.values.size()]));
  return embedding;
}

TsneOptions make_tsne_options(Device device, TsneMethod method, double perplexity = 30) {
  auto options = make_options<TsneOptions>(device);
  options.method = method;
  options.perplexity = perplexity;
  return options;
}

TEST_CASE("affinities match the oracle") {
  auto x = make_blobs();
  for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
    for (const auto& variant : {std::tuple(1.5, TsneMethod::automatic, 5),
                                {11, TsneMethod::automatic, 33},
                                {20, TsneMethod::exact, 89}}) {
      const Samples expected =
          compute_affinities(x.view(), std::get<0>(variant), std::get<2>(variant), metric);
      for_each_device([&](Device device) {
        TsneOptions options = make_tsne_options(device, std::get<1>(variant), std::get<0>(variant));
        options.metric = metric;
        const Samples actual = to_dense(tsne_affinities(x.points(), options));
        CHECK(count_mismatches(actual.values, expected.values, 2e-3, 1e-9) == 0);
        CHECK(actual.values ==
              symmetrize_matrix(actual, [](double, double b) { return b; }).values);
      });
    }
  }
}

TEST_CASE("affinities match the oracle with extreme scales, offsets and an outlier") {
  auto with_outlier = make_blobs();
  for (size_t col = 0; col < 6; ++col) with_outlier.at(0, col) *= 1e6;
  for (const Samples& x : {make_blobs(90, 6, 1e-20), make_blobs(90, 6, 1e20),
                           make_blobs(90, 6, 1, 1e9), with_outlier}) {
    const Samples expected = compute_affinities(x.view(), 10, 30);
    for_each_device([&](Device device) {
      const Samples actual = to_dense(
          tsne_affinities(x.points(), make_tsne_options(device, TsneMethod::automatic, 10)));
      CHECK(count_mismatches(actual.values, expected.values, 2e-3, 1e-9) == 0);
    });
  }
}

TEST_CASE("affinities and spacings of duplicates and of several perplexities equal the CPU's") {
  Samples x = make_blobs(1000);
  // Groups of 2, of 4, and of more than the neighbor count.
  for (const Samples& copies :
       {repeat_samples(make_blobs(20), 2), repeat_samples(make_blobs(30), 4),
        repeat_samples(make_blobs(2), 70)})
    x.values.insert(x.values.end(), copies.values.begin(), copies.values.end());
  for (const Samples& samples :
       {x, repeat_samples(make_blobs(3), 5), repeat_samples(make_blobs(1), 40)}) {
    for (const TsneWeights weights : {TsneWeights::gaussian, TsneWeights::uniform}) {
      TsneOptions options;
      options.perplexities = {4, 12};
      options.affinities = weights;
      options.max_iter = 1;
      const Samples expected = to_dense(tsne_affinities(samples.points(), options));
      const Spacings spacings = tsne(samples.points(), options).spacings;
      options.device = Device::cuda;
      CHECK(count_mismatches(to_dense(tsne_affinities(samples.points(), options)).values,
                             expected.values, 1e-3, 1e-10) == 0);
      CHECK(count_mismatches(tsne(samples.points(), options).spacings.means, spacings.means, 1e-12,
                             0) == 0);
    }
  }
}

TEST_CASE("the gradient matches finite differences of the KL divergence") {
  for (const size_t dims : {2, 3}) {
    for (const auto& variant : {std::pair(17, 1.0), {33, 0.5}, {90, 1.0}}) {
      const size_t count = variant.first;
      const double dof = variant.second;
      const auto x = make_blobs(count);
      const Samples p = compute_affinities(x.view(), 5, count - 1);
      const Samples embedding = make_normal_samples(count, dims, 3);
      Doubles expected(count * dims);
      for (size_t i = 0; i < expected.size(); ++i) {
        for (const double step : {1e-5, -1e-5}) {
          Samples moved = embedding;
          moved.values[i] += step;
          expected[i] += compute_divergence(p, moved, dof) / (2 * step);
        }
      }
      for_each_device([&](Device device) {
        TsneOptions options = make_tsne_options(device, TsneMethod::exact, 5);
        options.n_components = static_cast<std::int64_t>(dims);
        options.dof = dof;
        const TsneObjective actual = tsne_objective(x.points(), embedding.view(), options);
        Doubles errors = flatten(actual.gradient);
        for (size_t i = 0; i < errors.size(); ++i) errors[i] -= expected[i];
        CHECK(compute_norm(errors) < 1e-3 * compute_norm(expected));
        CHECK(std::abs(actual.kl_divergence - compute_divergence(p, embedding, dof)) < 1e-3);
      });
    }
  }
}

TEST_CASE("Barnes-Hut and FFT repulsion approximate the exact sum") {
  struct Variant {
    TsneMethod method;
    double angle, span, dof, bound;
  };
  constexpr TsneMethod kTree = TsneMethod::barnes_hut;
  constexpr TsneMethod kFft = TsneMethod::fft;
  for (const size_t dims : {2, 3}) {
    // The last embedding is too sparse for a grid.
    for (const Variant variant : {Variant{kTree, 0, 60, 1, 2e-3},
                                  {kTree, 0.2, 60, 1, 5e-3},
                                  {kTree, 0.5, 60, 1, 0.03},
                                  {kTree, 0.5, 1e-4, 1, 0.03},
                                  {kFft, 0.5, 1e-4, 1, 2e-3},
                                  {kFft, 0.5, 1, 1, 2e-3},
                                  {kFft, 0.5, 2.5, 1, 5e-3},
                                  {kFft, 0.5, 40, 1, 0.04},
                                  {kFft, 0.5, 20, 0.5, 0.04},
                                  {kFft, 0.2, 1000, 1, 5e-3}}) {
      INFO(dims, " dimensions, angle ", variant.angle, ", span ", variant.span);
      const Samples embedding = make_clustered_embedding(1001, dims, variant.span);
      for_each_device([&](Device device) {
        TsneOptions options = make_tsne_options(device, variant.method, 5);
        options.angle = variant.angle;
        options.dof = variant.dof;
        CHECK(compute_repulsion_error(embedding.view(), embedding, options) < variant.bound);
      });
    }
  }
}

TEST_CASE("attraction includes all the edges of hubs") {
  Samples x = make_normal_samples(900, 200);
  for (size_t i = 0; i < 3 * x.cols; ++i) x.values[i] *= 0.01;
  for_each_device([&](Device device) {
    TsneOptions options = make_tsne_options(device, TsneMethod::barnes_hut);
    options.angle = 0;
    CHECK(compute_repulsion_error(x.view(), make_clustered_embedding(900, 2, 5), options) < 2e-3);
  });
}

TEST_CASE("tsne reports its KL divergence, and reaches the CPU's") {
  const auto x = make_blobs(600);
  for (const auto& [dims, method] : {std::pair(2, TsneMethod::automatic),
                                     {2, TsneMethod::exact},
                                     {2, TsneMethod::fft},
                                     {3, TsneMethod::barnes_hut}}) {
    // The mean over seeds, since each ends in another local minimum.
    constexpr int kSeedCount = 3;
    double mean_excess = 0;
    for (int seed = 0; seed < kSeedCount; ++seed) {
      TsneOptions options = make_tsne_options(Device::cpu, method);
      options.n_components = dims;
      options.seed = seed;
      const double cpu_divergence = tsne(x.points(), options).kl_divergence;
      options.device = Device::cuda;
      const TsneResult result = tsne(x.points(), options);
      const Samples affinities = to_dense(tsne_affinities(x.points(), options));
      CHECK(std::abs(result.kl_divergence -
                     compute_divergence(affinities, to_samples(result.embedding))) < 0.01);
      CHECK(compute_label_purity(result.embedding.view()) > 0.99);
      mean_excess += (result.kl_divergence - cpu_divergence) / kSeedCount;
    }
    CHECK(mean_excess < 0.01);
  }
}

TEST_CASE("tsne recovers from collapse, and from degenerate initializations") {
  const auto x = make_blobs();
  TestMatrix<float> ulps{std::vector<float>(180, 1), 2};
  TestMatrix<float> line = ulps;
  const TestMatrix<float> coincident = ulps;
  for (size_t row = 1; row < 90; ++row) {
    ulps.at(row, 0) = std::nextafter(ulps.at(row - 1, 0), 2.0F);
    line.at(row, 0) = static_cast<float>(row);
  }
  TestMatrix<float> with_outlier = line;
  with_outlier.at(3, 1) = 1e14;
  for_each_device([&](Device device) {
    for (const auto method : {TsneMethod::barnes_hut, TsneMethod::fft}) {
      for (const TestMatrix<float>& initialization : {coincident, ulps, line, with_outlier}) {
        TsneOptions options = make_tsne_options(device, method, 10);
        options.init = initialization.points();
        options.max_iter = 1;
        const TsneResult result = tsne(x.points(), options);
        CHECK(result.kl_divergence ==
              Approx(compute_divergence(compute_affinities(x.view(), 10, 30),
                                        to_samples(result.embedding)))
                  .epsilon(0.01));
      }
      // Exaggeration contracts an embedding without clusters.
      const Samples noise = make_normal_samples(300, 30);
      TsneOptions options = make_tsne_options(device, method);
      options.early_exaggeration = 100;
      options.max_iter = 400;
      CHECK(neighbor_recall(noise.view(), tsne(noise.points(), options).embedding.view()) > 0.2);
    }
  });
}

}  // namespace
}  // namespace lowdim::tests
