// Each stage of UMAP on each device, against its float64 oracle.
#include "support.hpp"

namespace lowdim::tests {
namespace {

constexpr size_t kDims[] = {1, 2, 3, 5, 10, 100};

double compute_union(double a, double b) {
  return a + b - a * b;
}

Samples compute_fuzzy_graph(Points x, Metric metric, double mix_ratio = 1) {
  const Samples directed = compute_directed_weights(
      x, 14, metric, [](double distance, double nearest) { return distance - nearest; },
      [](const Doubles& weights) { return std::accumulate(weights.begin(), weights.end(), 0.0); },
      std::log2(15));
  return symmetrize_matrix(directed, [=](double a, double b) {
    return mix_ratio * compute_union(a, b) + (1 - mix_ratio) * a * b;
  });
}

/// The unoptimized result, and the displacement of each point in one iteration.
std::pair<UmapResult, Samples> measure_first_step(Points x, const Samples& initialization,
                                                  UmapOptions options) {
  options.n_components = static_cast<std::int64_t>(initialization.cols);
  options.init = initialization.points();
  options.n_epochs = 0;
  UmapResult before = umap(x, options);
  options.n_epochs = 1;
  Samples step = to_samples(umap(x, options).embedding);
  for (size_t i = 0; i < step.values.size(); ++i) step.values[i] -= before.embedding[i];
  return {std::move(before), step};
}

double compute_cosine(const Samples& first, const Samples& second, size_t row) {
  return 1 - compute_distance(first.view(), row, second.view(), row, Metric::cosine);
}

TEST_CASE("the fuzzy graph matches the oracle") {
  const auto x = make_blobs(900);
  for (const auto& variant : {std::pair<Metric, double>(Metric::euclidean, 1),
                              {Metric::cosine, 1},
                              {Metric::euclidean, 0.3},
                              {Metric::euclidean, 0}}) {
    const Samples expected = compute_fuzzy_graph(x.view(), variant.first, variant.second);
    for_each_device([&](Device device) {
      auto options = make_options<UmapOptions>(device);
      std::tie(options.metric, options.set_op_mix_ratio) = variant;
      options.n_epochs = 0;
      const Samples actual = to_dense(umap(x.points(), options).graph);
      CHECK(count_mismatches(actual.values, expected.values, 0, 1e-5) == 0);
      CHECK(actual.values == symmetrize_matrix(actual, [](double, double b) { return b; }).values);
    });
  }
}

TEST_CASE("the supervised graph matches the oracle") {
  const auto x = make_blobs();
  Labels labels = make_cyclic_labels(90, 4);
  for (std::int64_t& label : labels) --label;
  Samples weights = compute_fuzzy_graph(x.view(), Metric::euclidean);
  for (size_t row = 0; row < 90; ++row) {
    double* values = &weights.at(row, 0);
    for (size_t col = 0; col < 90; ++col)
      values[col] *= labels[row] == -1 || labels[col] == -1 ? std::exp(-1)
                     : labels[row] == labels[col]           ? 1
                                                            : std::exp(-5);
    const double max_weight = *std::max_element(values, values + 90);
    for (size_t col = 0; col < 90; ++col) values[col] /= max_weight;
  }
  for_each_device([&](Device device) {
    auto options = make_options<UmapOptions>(device);
    options.labels = labels;
    options.n_epochs = 0;
    CHECK(count_mismatches(to_dense(umap(x.points(), options).graph).values,
                           symmetrize_matrix(weights, compute_union).values, 0, 1e-5) == 0);
  });
}

TEST_CASE("attraction follows finite differences of the loss") {
  const auto x = make_blobs();
  for (const size_t dims : kDims) {
    for_each_device([&](Device device) {
      auto options = make_options<UmapOptions>(device);
      options.repulsion_strength = 0;
      const auto [before, step] =
          measure_first_step(x.view(), make_normal_samples(90, dims), options);
      const Samples graph = to_dense(before.graph);
      Samples embedding = to_samples(before.embedding);
      Samples descent{Doubles(90 * dims), dims};
      Doubles norms(90);
      for (size_t i = 0; i < descent.values.size(); ++i) {
        const size_t row = i / dims;
        for (const double shift : {1e-6, -1e-6}) {
          embedding.values[i] = before.embedding[i] + shift;
          for (size_t other = 0; other < 90; ++other) {
            const double weight = graph.values[row * 90 + other];
            if (weight == 0) continue;
            const double square =
                compute_squared_distance(embedding.view(), row, embedding.view(), other);
            descent.values[i] -= weight *
                                 std::log1p(before.curve.a * std::pow(square, before.curve.b)) /
                                 (2 * shift);
          }
        }
        embedding.values[i] = before.embedding[i];
        norms[row] = std::hypot(norms[row], descent.values[i]);
      }
      // Adam normalizes each point's step, which amplifies the error where the forces cancel.
      Doubles sorted = norms;
      std::sort(sorted.begin(), sorted.end());
      for (size_t row = 0; row < 90; ++row) {
        if (norms[row] > 0.2 * sorted[45]) CHECK(compute_cosine(step, descent, row) > 0.995);
      }
    });
  }
}

TEST_CASE("repulsion moves a disconnected pair apart") {
  const Samples x{{1, 0, 0, 1}, 2};
  for (const size_t dims : kDims) {
    for_each_device([&](Device device) {
      auto options = make_options<UmapOptions>(device);
      options.n_neighbors = 2;
      options.disconnection_distance = 1;
      const auto [before, step] =
          measure_first_step(x.view(), make_normal_samples(2, dims), options);
      // The initialization is centered.
      for (const size_t row : {0, 1})
        CHECK(compute_cosine(step, to_samples(before.embedding), row) > 0.995);
    });
  }
}

TEST_CASE("umap separates blobs in any dimension, from each initialization") {
  const auto x = make_blobs();
  for (const size_t dims : kDims) {
    for (const UmapInit init : {UmapInit::pca, UmapInit::spectral}) {
      auto options = make_options<UmapOptions>(Device::cuda);
      options.n_components = static_cast<std::int64_t>(dims);
      options.init = init;
      CHECK(compute_label_purity(umap(x.points(), options).embedding.view()) > 0.95);
    }
  }
}

TEST_CASE("umap and umap_layout keep as many neighbors as on the CPU") {
  // The recall of one seed has a standard deviation of 0.005.
  constexpr int kSeedCount = 4;
  const auto x = make_blobs(3000);
  const CsrMatrix graph = umap(x.points()).graph;
  const std::vector<std::int32_t> columns(graph.columns.begin(), graph.columns.end());
  const SparseRows rows{MatrixView<float>{graph.values.data(), graph.values.size(), 1},
                        columns.data(), graph.starts.data(), 3000, 3000};
  for (const bool is_layout : {false, true}) {
    const auto compute_mean_recall = [&](Device device) {
      auto options = make_options<UmapOptions>(device);
      double sum = 0;
      for (options.seed = 0; options.seed < kSeedCount; ++options.seed) {
        const Matrix<float> embedding =
            is_layout ? umap_layout(rows, options) : umap(x.points(), options).embedding;
        sum += neighbor_recall(x.view(), embedding.view());
      }
      return sum / kSeedCount;
    };
    CHECK(compute_mean_recall(Device::cuda) > compute_mean_recall(Device::cpu) - 0.01);
  }
}

}  // namespace
}  // namespace lowdim::tests
