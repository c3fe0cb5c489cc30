// Edge cases that break other libraries, run through every entry point that takes samples.
#include <doctest.h>

#include <functional>
#include <limits>
#include <map>
#include <string>

#include "rows.hpp"

namespace lowdim::tests {
namespace {

using doctest::Approx;
using doctest::Contains;
using Doubles = std::vector<double>;
using EntryPoints = std::map<std::string, std::function<Doubles(Points)>>;

TsneResult run_tsne(Points x, TsneMethod method) {
  TsneOptions options;
  options.method = method;
  return tsne(x, options);
}

Labels cut_linkage(Points x, Linkage linkage_method, std::int64_t k) {
  return cut(linkage(x, {linkage_method, Metric::euclidean, {}}).linkage_matrix.view(), k);
}

KMeansResult run_kmeans(Points x, std::int64_t k) {
  KMeansOptions options;
  options.n_clusters = k;
  return kmeans(x, options);
}

template <class T>
Doubles to_doubles(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

Doubles find_nearest_indices(Points x, SearchAlgorithm algorithm) {
  return flatten(NeighborIndex(x, {Metric::euclidean, algorithm}).kneighbors(1).indices);
}

/// Unlike the list of edges, these do not depend on which tiny weights underflow.
Doubles compute_umap_degrees(Points x) {
  const CsrMatrix graph = umap(x).graph;
  Doubles degrees(x.rows());
  for (size_t i = 0; i < graph.values.size(); ++i) degrees[graph.columns[i]] += graph.values[i];
  return degrees;
}

/// The entry points whose results are invariant to the scale and offset of the input.
EntryPoints get_invariant_entry_points() {
  const auto labels = [](Points x) { return make_cyclic_labels(x.rows(), 3); };
  return {
      {"brute", [](Points x) { return find_nearest_indices(x, SearchAlgorithm::brute); }},
      {"vp_tree", [](Points x) { return find_nearest_indices(x, SearchAlgorithm::vp_tree); }},
      {"approximate",
       [](Points x) { return find_nearest_indices(x, SearchAlgorithm::approximate); }},
      {"affinities", [](Points x) { return to_doubles(tsne_affinities(x).values); }},
      {"umap graph", compute_umap_degrees},
      {"pca", [](Points x) { return flatten(pca(x, {std::int64_t{1}}).components); }},
      {"pca_of_scatter",
       [](Points x) {
         return flatten(pca_of_scatter(pool(scatter(x), scatter(x)), {std::int64_t{1}}).components);
       }},
      {"kmeans", [](Points x) { return to_doubles(run_kmeans(x, 3).labels); }},
      {"kmeans_assign", [](Points x) { return to_doubles(kmeans_assign(x, x).labels); }},
      {"kmeans_predict", [](Points x) { return to_doubles(kmeans_predict(x, x)); }},
      {"ward", [](Points x) { return to_doubles(cut_linkage(x, Linkage::ward, 3)); }},
      {"single", [](Points x) { return to_doubles(cut_linkage(x, Linkage::single, 3)); }},
      {"average", [](Points x) { return to_doubles(cut_linkage(x, Linkage::average, 3)); }},
      {"complete", [](Points x) { return to_doubles(cut_linkage(x, Linkage::complete, 3)); }},
      {"silhouette",
       [=](Points x) { return flatten(silhouette_samples(x, {labels(x).data(), 1, x.rows()})); }},
      {"calinski_harabasz",
       [=](Points x) { return Doubles{calinski_harabasz_score(x, labels(x))}; }},
      {"davies_bouldin", [=](Points x) { return Doubles{davies_bouldin_score(x, labels(x))}; }},
      {"trustworthiness", [](Points x) { return Doubles{trustworthiness(x, x)}; }},
      {"neighbor_recall", [](Points x) { return Doubles{neighbor_recall(x, x)}; }},
  };
}

EntryPoints get_tsne_entry_points() {
  return {
      {"auto", [](Points x) { return flatten(run_tsne(x, TsneMethod::automatic).embedding); }},
      {"exact", [](Points x) { return flatten(run_tsne(x, TsneMethod::exact).embedding); }},
      {"barnes_hut",
       [](Points x) { return flatten(run_tsne(x, TsneMethod::barnes_hut).embedding); }},
      {"fft", [](Points x) { return flatten(run_tsne(x, TsneMethod::fft).embedding); }},
  };
}

EntryPoints get_umap_entry_points() {
  UmapOptions densmap;
  densmap.densmap = true;
  return {
      {"umap", [](Points x) { return flatten(umap(x).embedding); }},
      {"densmap", [=](Points x) { return flatten(umap(x, densmap).embedding); }},
  };
}

EntryPoints get_poincare_entry_points() {
  return {
      {"cosne", [](Points x) { return flatten(cosne(x).embedding); }},
      {"hyperbolic_tsne", [](Points x) { return flatten(hyperbolic_tsne(x).embedding); }},
      {"horo_pca", [](Points x) { return horo_pca(x).explained_variance; }},
      {"distance", [](Points x) { return poincare::distance(x, x); }},
      {"pairwise_distances", [](Points x) { return flatten(poincare::pairwise_distances(x, x)); }},
      {"mobius_add", [](Points x) { return flatten(poincare::mobius_add(x, x)); }},
      {"exp", [](Points x) { return flatten(poincare::exp(x, x)); }},
      {"log", [](Points x) { return flatten(poincare::log(x, x)); }},
      {"frechet_mean", [](Points x) { return poincare::frechet_mean(x); }},
      {"to_hyperboloid", [](Points x) { return flatten(poincare::to_hyperboloid(x)); }},
  };
}

EntryPoints get_all_entry_points() {
  EntryPoints all = get_invariant_entry_points();
  all.merge(get_tsne_entry_points());
  all.merge(get_umap_entry_points());
  all.merge(get_poincare_entry_points());
  all["kmeans_means"] = [](Points x) { return flatten(kmeans_means(x, x).means); };
  all["kmeans_transform"] = [](Points x) { return flatten(kmeans_transform(x, x)); };
  all["check_table"] = [](Points x) { return check_table(x), Doubles{}; };
  all["pca_score_samples"] = [](Points x) {
    Doubles axis(x.cols() + 1);
    axis[0] = 1;
    return pca_score_samples(x, {{axis.data(), 1, x.cols()}, Doubles(x.cols()), {2}}, 1);
  };
  return all;
}

bool all_finite(const Doubles& values) {
  return std::all_of(values.begin(), values.end(),
                     [](double value) { return std::isfinite(value); });
}

TEST_CASE("errors report the position of NaN and infinity") {
  for (const double non_finite : {std::nan(""), std::numeric_limits<double>::infinity()}) {
    auto x = make_blobs(90, 6, 0.05);
    x.at(57, 2) = non_finite;
    for (const auto& entry : get_all_entry_points()) {
      INFO(entry.first);
      CHECK_THROWS_WITH_AS(entry.second(x.view()), Contains("row 57, column 2"),
                           std::invalid_argument);
    }
  }
}

TEST_CASE("entry points reject empty and null input") {
  const double value = 0;
  for (const MatrixView<double> x :
       {MatrixView<double>{&value, 0, 6}, {&value, 90, 0}, {nullptr, 90, 6}}) {
    for (const auto& entry : get_all_entry_points()) {
      INFO(entry.first);
      CHECK_THROWS_AS(entry.second(x), std::invalid_argument);
    }
    CHECK_THROWS_AS(column_moments(Points(x)), std::invalid_argument);
  }
}

TEST_CASE("identical samples give finite results") {
  const TestMatrix<double> x{Doubles(160, 0.25), 4};
  for (const auto& entry : get_all_entry_points()) {
    INFO(entry.first);
    CHECK(all_finite(entry.second(x.view())));
  }
}

TEST_CASE("results are invariant to scale and offset") {
  for (const auto& entry : get_invariant_entry_points()) {
    const Doubles expected = entry.second(make_blobs().view());
    const auto check = [&](Points x, double tolerance) {
      INFO(entry.first);
      const Doubles result = entry.second(x);
      REQUIRE(result.size() == expected.size());
      for (size_t index = 0; index < expected.size(); ++index)
        CHECK(result[index] == Approx(expected[index]).epsilon(tolerance).scale(0.01));
    };
    for (const double scale : {1e-20, 1e20}) {
      check(make_blobs<double>(90, 6, scale).view(), 1e-4);
      check(make_blobs<float>(90, 6, scale).view(), 1e-4);
    }
    check(make_blobs<double>(90, 6, 1, 1e9).view(), 1e-4);
    check(make_blobs<float>(90, 6, 1, 1e4).view(), 1e-2);
  }
}

TEST_CASE("embedding, clustering and search handle duplicates") {
  const auto distinct = make_blobs(7);
  TestMatrix<double> x{{}, 6};
  for (int copy = 0; copy < 300; ++copy)
    x.values.insert(x.values.end(), distinct.values.begin(), distinct.values.end());
  for (const auto method : {TsneMethod::automatic, TsneMethod::barnes_hut, TsneMethod::fft})
    CHECK(compute_label_purity(run_tsne(x.view(), method).embedding.view(), 7) == 1);
  CHECK(compute_label_purity(umap(x.points()).embedding.view(), 7) > 0.99);
  for (const auto linkage_method :
       {Linkage::ward, Linkage::single, Linkage::average, Linkage::complete})
    CHECK(cut_linkage(x.view(), linkage_method, 7) == make_cyclic_labels(2100, 7));
  CHECK(run_kmeans(x.view(), 7).inertia < 1e-20);
  CHECK(run_kmeans(x.view(), 9).n_used == 7);
  const Doubles indices = find_nearest_indices(x.view(), SearchAlgorithm::automatic);
  CHECK(indices[0] == 7);
  CHECK(indices[700] == 0);
}

TEST_CASE("tsne and umap accept few samples and one feature") {
  for (const size_t rows : {2, 3, 12, 31}) {
    for (const size_t cols : {1, 6}) {
      const auto x = make_blobs(rows, cols);
      for (const auto& entry : get_tsne_entry_points()) CHECK(all_finite(entry.second(x.view())));
      for (const auto& entry : get_umap_entry_points()) CHECK(all_finite(entry.second(x.view())));
      CHECK(umap(x.points()).n_neighbors == std::min<std::int64_t>(rows, 15));
      CHECK(tsne(x.points()).perplexity ==
            Approx(std::max(1.0, static_cast<double>(rows - 1) / 3)));
    }
  }
}

TEST_CASE("search and linkage tolerate an extreme outlier") {
  auto x = make_blobs<float>(91);
  x.at(90, 0) = 1e7;
  const Doubles indices = find_nearest_indices(x.view(), SearchAlgorithm::brute);
  for (size_t row = 0; row < 90; ++row) CHECK(indices[row] == find_neighbors(x.view(), row, 1)[0]);
  Labels groups = make_cyclic_labels(91, 3);
  groups[90] = 3;
  CHECK(cut_linkage(x.view(), Linkage::ward, 4) == groups);
}

TEST_CASE("tsne reports the correct KL divergence for degenerate initializations") {
  const auto x = make_blobs();
  TestMatrix<float> ulps{std::vector<float>(180, 1), 2};
  TestMatrix<float> line = ulps;
  for (size_t row = 1; row < 90; ++row) {
    ulps.at(row, 0) = std::nextafter(ulps.at(row - 1, 0), 2.0F);
    line.at(row, 0) = static_cast<float>(row);
  }
  TestMatrix<float> with_outlier = line;
  with_outlier.at(3, 1) = 1e6;
  for (const TestMatrix<float>& initialization : {ulps, line, with_outlier}) {
    for (const auto method : {TsneMethod::barnes_hut, TsneMethod::fft}) {
      TsneOptions options;
      options.init = initialization.points();
      options.method = method;
      options.max_iter = 1;
      const TsneResult result = tsne(x.points(), options);
      CHECK(all_finite(flatten(result.embedding)));
      CHECK(result.kl_divergence ==
            Approx(tsne_objective(x.points(), result.embedding.view(), options).kl_divergence)
                .epsilon(1e-3));
    }
  }
}

TEST_CASE("the cosine metric handles zero and parallel vectors") {
  const TestMatrix<double> x{{0, 0, 0, 0, 0.1, 0.7, 0.1, 0.7, 0.3, 2.1}, 2};
  const Neighbors neighbors = NeighborIndex(x.view(), {Metric::cosine}).kneighbors(4);
  CHECK(neighbors.distances.row(0)[0] == 0);
  CHECK(neighbors.distances.row(0)[1] == Approx(1));
  CHECK(neighbors.distances.row(2)[1] >= 0);
  CHECK(neighbors.distances.row(2)[1] < 1e-30);
}

TEST_CASE("whitening handles rank 2, and standardize handles a constant feature") {
  auto x = make_blobs(90, 8);
  for (size_t row = 0; row < 90; ++row) {
    for (size_t col = 2; col < 8; ++col)
      x.at(row, col) = col == 7 ? 0.37 : x.at(row, 0) - 0.3 * x.at(row, col % 2);
  }
  const PcaResult pca_result = pca(x.points());
  CHECK(pca_result.explained_variance[2] == 0);
  for (const double score :
       flatten(pca_transform(x.points(), {pca_result.components.view(), pca_result.mean,
                                          pca_result.explained_variance})))
    CHECK(std::abs(score) < 5);
  const ColumnMoments moments = column_moments(x.points());
  CHECK(moments.scale()[7] == 1);
  CHECK(flatten(standardize(x.points(), {moments.mean, moments.scale()}))[7] == 0);
}

TEST_CASE("sparse pca matches dense pca") {
  const TestMatrix<double> dense{{1, 0, 0, 0, 4, 2, 0, 0, 0, 3, 0, 7}, 3};
  const TestMatrix<double> stored{{1, 4, 2, 3, 7}, 1};
  const std::int32_t columns[] = {0, 1, 2, 0, 2};
  const std::int64_t starts[] = {0, 1, 3, 3, 5};
  const PcaResult sparse = pca(SparseRows{stored.view(), columns, starts, 4, 3});
  for (size_t axis = 0; axis < 3; ++axis)
    CHECK(sparse.explained_variance[axis] == Approx(pca(dense.points()).explained_variance[axis]));
  CHECK_THROWS_AS(pca(SparseRows{stored.view(), nullptr, nullptr, 4, 3}), std::invalid_argument);
}

TEST_CASE("kmeans relocates an empty cluster, and cut returns k clusters with ties") {
  const auto x = make_blobs();
  auto initialization = make_blobs(3);
  initialization.at(2, 0) = 1e9;
  KMeansOptions options;
  options.n_clusters = 3;
  options.init = initialization.points();
  CHECK(kmeans(x.view(), options).n_used == 3);
  const TestMatrix<double> line{{0, 1, 2, 3, 4, 5}, 1};
  for (const auto linkage_method :
       {Linkage::ward, Linkage::single, Linkage::average, Linkage::complete})
    CHECK(cut_linkage(line.view(), linkage_method, 3).back() == 2);
}

TEST_CASE("adjusted_rand_score does not overflow") {
  CHECK(
      std::abs(adjusted_rand_score(make_cyclic_labels(400'000, 2), make_cyclic_labels(400'000, 4)) -
               0.4999981249882812) < 1e-16);
}

TEST_CASE("Poincare operations accept points near the boundary and reject unit norm") {
  const TestMatrix<double> near_boundary{{1 - 1e-9, 0}, 2};
  const TestMatrix<double> origin{{0, 0}, 2};
  CHECK(poincare::distance(near_boundary.view(), origin.view())[0] ==
        Approx(21.4164).epsilon(1e-5));
  auto x = make_blobs(90, 6, 0.05);
  std::fill_n(&x.at(57, 0), 6, 0);
  x.at(57, 0) = 1;
  for (const auto& entry : get_poincare_entry_points()) {
    INFO(entry.first);
    CHECK_THROWS_WITH_AS(entry.second(x.view()), Contains("row 57"), std::invalid_argument);
  }
}

}  // namespace
}  // namespace lowdim::tests
