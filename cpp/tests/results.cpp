// Each algorithm against a naive oracle, which checks the kernels on the host CPU.
#include <doctest.h>

#include "rows.hpp"

namespace lowdim::tests {
namespace {

using doctest::Approx;

TEST_CASE_TEMPLATE("exact kneighbors matches the oracle", T, float, double) {
  for (const size_t cols : {3, 17, 70}) {
    const auto x = make_blobs<T>(700, cols);
    for (const auto algorithm : {SearchAlgorithm::brute, SearchAlgorithm::vp_tree}) {
      const Neighbors neighbors =
          NeighborIndex(x.view(), {Metric::euclidean, algorithm}).kneighbors(9);
      for (size_t row = 0; row < x.size(); row += 13)
        CHECK(Labels(neighbors.indices.row(row), neighbors.indices.row(row + 1)) ==
              find_neighbors(x.view(), row, 9));
    }
  }
}

TEST_CASE_TEMPLATE("kneighbors is exact before and after index construction", T, float, double) {
  const auto x = make_blobs<T>(6000, 37);
  const NeighborIndex index(x.view());
  for (const size_t count : {1, 45, 2500, 45}) {
    const Neighbors neighbors = index.kneighbors(8, MatrixView<T>{x.values.data(), count, x.cols});
    for (size_t row = 0; row < count; row += 44)
      CHECK(Labels(neighbors.indices.row(row) + 1, neighbors.indices.row(row + 1)) ==
            find_neighbors(x.view(), row, 7));
  }
}

TEST_CASE("approximate kneighbors has high recall") {
  const auto x = make_blobs<float>(30'000, 8);
  const Neighbors neighbors =
      NeighborIndex(x.view(), {Metric::euclidean, SearchAlgorithm::approximate}).kneighbors(10);
  std::int64_t shared_count = 0;
  for (size_t row = 0; row < x.size(); row += 1000) {
    for (const std::int64_t other : find_neighbors(x.view(), row, 10))
      shared_count += std::count(neighbors.indices.row(row), neighbors.indices.row(row + 1), other);
  }
  CHECK(shared_count >= 280);
}

TEST_CASE_TEMPLATE("pca returns eigenvectors of the covariance", T, float, double) {
  for (auto x : {make_blobs<T>(300, 21), make_blobs<T>(300, 101), make_blobs<T>(40, 300)}) {
    const PcaResult result = pca(x.points(), {std::int64_t{3}});
    const std::vector<double> scores =
        flatten(pca_transform(x.points(), {result.components.view(), result.mean, {}}));
    for (size_t axis = 0; axis < 3; ++axis) {
      for (size_t col = 0; col < x.cols; ++col) {
        double product = 0;
        for (size_t row = 0; row < x.size(); ++row)
          product += x.at(row, col) * scores[3 * row + axis];
        CHECK(product / static_cast<double>(x.size() - 1) ==
              Approx(result.explained_variance[axis] * result.components.row(axis)[col])
                  .epsilon(1e-4));
      }
    }
  }
}

TEST_CASE_TEMPLATE("kmeans converges to a fixed point", T, float, double) {
  auto x = make_blobs<T>(2000, 11);
  KMeansOptions options;
  options.n_clusters = 37;
  options.tol = 0;
  const KMeansResult result = kmeans(x.view(), options);
  std::vector<double> residual_sums(result.cluster_centers.size());
  size_t misassigned_count = 0;
  for (size_t row = 0; row < x.size(); ++row) {
    const size_t assigned = result.labels[row];
    const auto distance_to = [&](size_t label) {
      return compute_squared_distance(x.view(), row, result.cluster_centers.view(), label);
    };
    for (size_t label = 0; label < 37; ++label)
      misassigned_count += distance_to(label) < distance_to(assigned) ? 1 : 0;
    for (size_t col = 0; col < x.cols; ++col)
      residual_sums[assigned * x.cols + col] +=
          x.at(row, col) - result.cluster_centers.row(assigned)[col];
  }
  CHECK(misassigned_count == 0);
  for (const double residual_sum : residual_sums) CHECK(std::abs(residual_sum) < 1e-3);
}

TEST_CASE("Ward merge costs sum to the total sum of squares") {
  const auto x = make_blobs(1500, 9);
  const Matrix<double> tree = linkage(x.view()).linkage_matrix;
  double merge_cost_sum = 0;
  for (size_t merge = 0; merge < tree.rows(); ++merge)
    merge_cost_sum += std::pow(tree.row(merge)[2], 2) / 2;
  CHECK(merge_cost_sum == Approx(pca(x.points()).total_variance * 1499).epsilon(1e-10));
}

TEST_CASE("silhouette_samples matches the oracle") {
  const auto x = make_blobs(333, 9);
  const Labels labels = make_cyclic_labels(333, 3);
  const Matrix<double> values = silhouette_samples(x.view(), {labels.data(), 1, 333});
  for (size_t row = 0; row < 333; row += 7) {
    double sums[3] = {};
    for (size_t other = 0; other < 333; ++other)
      sums[(row + 2 * other) % 3] +=
          std::sqrt(compute_squared_distance(x.view(), row, x.view(), other));
    const double intra = sums[0] / 110;
    const double inter = std::min(sums[1], sums[2]) / 111;
    CHECK(values[row] == Approx((inter - intra) / std::max(intra, inter)).epsilon(1e-6));
  }
}

TEST_CASE("Barnes-Hut and FFT gradients approximate the exact gradient") {
  const auto x = make_blobs(900);
  for (const std::int64_t dims : {1, 2, 3}) {
    const auto positions = make_blobs<float>(900, dims);
    TsneOptions options;
    options.n_components = dims;
    options.method = TsneMethod::barnes_hut;
    options.angle = 0;
    const std::vector<double> exact =
        flatten(tsne_objective(x.points(), positions.view(), options).gradient);
    options.angle = 0.3;
    for (const auto method : {TsneMethod::barnes_hut, TsneMethod::fft}) {
      options.method = method;
      std::vector<double> error =
          flatten(tsne_objective(x.points(), positions.view(), options).gradient);
      for (size_t index = 0; index < error.size(); ++index) error[index] -= exact[index];
      CHECK(std::inner_product(error.begin(), error.end(), error.begin(), 0.0) <
            1e-3 * std::inner_product(exact.begin(), exact.end(), exact.begin(), 0.0));
    }
  }
}

TEST_CASE("embeddings separate clusters, and tsne is deterministic across thread counts") {
  const auto x = make_blobs(3000, 6, 0.05);
  const Context single_thread{1, {}};
  const TsneResult result = tsne(x.points());
  CHECK(compute_label_purity(result.embedding.view()) > 0.99);
  CHECK(flatten(result.embedding) == flatten(tsne(x.points(), {}, single_thread).embedding));
  CHECK(compute_label_purity(cosne(x.points()).embedding.view()) > 0.99);

  const Placer placer({x.points(), Metric::euclidean, result.embedding.view(), result.spacings});
  CHECK(flatten(placer.transform(x.points())) == flatten(result.embedding));
  const HoroPcaResult horo_result = horo_pca(x.view());
  CHECK(compute_label_purity(
            horo_pca_transform(x.view(), {horo_result.mean, horo_result.components.view(), {}, {}})
                .view()) > 0.99);
}

TEST_CASE("umap separates clusters, and is deterministic across thread counts") {
  const auto x = make_blobs(3000);
  for (const std::int64_t dims : {2, 3, 10}) {
    UmapOptions options;
    options.n_components = dims;
    const UmapResult result = umap(x.points(), options);
    CHECK(compute_label_purity(result.embedding.view()) > 0.99);
    CHECK(flatten(result.embedding) == flatten(umap(x.points(), options, {1, {}}).embedding));

    const Placer placer({x.points(), Metric::euclidean, result.embedding.view(), result.spacings,
                         false, get_kernel_width(result.curve)});
    CHECK(flatten(placer.transform(x.points())) == flatten(result.embedding));
  }
}

TEST_CASE("umap_layout separates the components of a graph") {
  // Vertex i is linked to i - 3 and i + 3, which makes three cycles.
  constexpr std::int32_t kVertexCount = 90;
  std::vector<std::int32_t> columns;
  std::vector<std::int64_t> starts{0};
  for (std::int32_t vertex = 0; vertex < kVertexCount; ++vertex) {
    const std::int32_t next = (vertex + 3) % kVertexCount;
    const std::int32_t previous = (vertex + kVertexCount - 3) % kVertexCount;
    columns.insert(columns.end(), {std::min(next, previous), std::max(next, previous)});
    starts.push_back(starts.back() + 2);
  }
  const TestMatrix<float> weights{std::vector<float>(columns.size(), 1), 1};
  const SparseRows graph{weights.view(), columns.data(), starts.data(), kVertexCount, kVertexCount};
  CHECK(compute_label_purity(umap_layout(graph).view()) > 0.95);
}

TEST_CASE("fit_umap_curve matches the least-squares solution") {
  const UmapCurve curve = fit_umap_curve({});
  CHECK(curve.a == Approx(1.57694).epsilon(1e-4));
  CHECK(curve.b == Approx(0.89506).epsilon(1e-4));
  CHECK(curve.a * std::pow(get_kernel_width(curve), 2 * curve.b) == Approx(1));
}

TEST_CASE("poincare_embedding reconstructs a tree") {
  std::vector<std::int64_t> edges;
  for (std::int64_t child = 1; child < 121; ++child)
    edges.insert(edges.end(), {child, (child - 1) / 3});
  const Graph tree{{edges.data(), 120, 2}, 121, {}, {}};
  const Matrix<double> embedding = poincare_embedding(tree).embedding;
  CHECK(reconstruction(embedding.view(), tree).mean_average_precision > 0.99);
}

TEST_CASE("poincare_embedding and embed_new_nodes follow edge lengths") {
  const std::vector<std::int64_t> edges{1, 0, 2, 0, 3, 1};
  const PoincareEmbeddingResult fitted =
      poincare_embedding({{edges.data(), 2, 2}, 3, {}, {}, {1, 3}});
  const double scale = fitted.length_scale.value_or(0);
  const MatrixView<double> parent{fitted.embedding.row(1), 1, fitted.embedding.cols()};
  CHECK(poincare::distance(fitted.embedding.view(), parent)[2] == Approx(4 * scale).epsilon(0.05));
  Graph extension{{edges.data() + 4, 1, 2}, 4, {}, {}, {2}};
  const Matrix<double> added = embed_new_nodes(extension, fitted.embedding.view(), scale);
  CHECK(poincare::distance(added.view(), parent)[0] == Approx(2 * scale).epsilon(0.05));
  extension.lengths = {2, 2};
  CHECK_THROWS_WITH(embed_new_nodes(extension, fitted.embedding.view(), scale),
                    "lengths has 2 values for 1 edges");
}

TEST_CASE("the progress callback cancels a call") {
  const auto x = make_blobs<float>(20'000, 20);
  const Context cancelling_context{-1, [](std::string_view, double) { return false; }};
  TsneOptions options;
  options.max_iter = 100'000;
  CHECK_THROWS_AS(tsne(x.points(), options, cancelling_context), Cancelled);
  UmapOptions umap_options;
  umap_options.n_epochs = 100'000;
  CHECK_THROWS_AS(umap(x.points(), umap_options, cancelling_context), Cancelled);
}

TEST_CASE("a metric can be a constant, have a power, or be a function") {
  const std::vector<double> values = {3, 4, 0, 0, 0, 0, 0, 4, 1};
  const MatrixView<double> dense{values.data(), 3, 3};
  const std::vector<double> stored = {3, 4, 4, 1};
  const std::vector<std::int32_t> columns = {0, 1, 1, 2};
  const std::vector<std::int64_t> starts = {0, 2, 2, 4};
  const SparseRows sparse{MatrixView<double>{stored.data(), 4, 1}, columns.data(), starts.data(), 3,
                          3};
  const auto find_nearest_distance = [](const Table& x, Metric metric, const Table& queries) {
    return NeighborIndex(x, {metric}).kneighbors(2, queries).distances[1];
  };
  CHECK(find_nearest_distance(sparse, Metric::jaccard, dense) == doctest::Approx(2.0 / 3));
  CHECK(find_nearest_distance(dense, Metric::sqeuclidean, sparse) == 10);
  CHECK(find_nearest_distance(sparse, Metric::minkowski(3), sparse) ==
        doctest::Approx(std::cbrt(28)));
  const DistanceFunction write_sevens = [](const Table& queries, const Table& samples,
                                           double* out) {
    std::fill_n(out, std::get<Points>(queries).rows() * std::get<Points>(samples).rows(), 7.0);
  };
  CHECK(find_nearest_distance(dense, Metric::custom(&write_sevens), dense) == 7);
  CHECK(NeighborIndex(sparse).radius_neighbors(std::vector<double>{5, 0, 4}).starts ==
        std::vector<std::int64_t>{0, 2, 2, 3});
  CHECK_THROWS_AS(NeighborIndex(dense, {Metric::minkowski(0)}), InputError);
  switch (Metric::minkowski(1)) {
    case Metric::manhattan:
      break;
    default:
      FAIL("p = 1 must be the Manhattan metric");
  }
}

}  // namespace
}  // namespace lowdim::tests
