// Neighbor search on each device, against float64 brute force.
#include <map>
#include <set>

#include "support.hpp"

namespace lowdim::tests {
namespace {

NeighborIndex make_index(Points x, Device device, Metric metric = Metric::euclidean) {
  return NeighborIndex(x, {metric, SearchAlgorithm::automatic, 1, device});
}

/// Checks about 60 of the queries, which are the samples if they are not given.
void check_exact_neighbors(Points x, size_t k, Metric metric = Metric::euclidean,
                           std::optional<Points> queries = {}) {
  const Points rows = queries.value_or(x);
  for_each_device([&](Device device) {
    const Neighbors found =
        make_index(x, device, metric).kneighbors(static_cast<std::int64_t>(k), queries);
    for (size_t query = 0; query < rows.rows(); query += rows.rows() / 60 + 1) {
      const RankedSamples expected = rank_samples(x, rows, query, k, metric, !queries);
      size_t error_count = 0;
      for (size_t rank = 0; rank < k; ++rank) {
        const bool is_equal = found.indices.row(query)[rank] == expected[rank].second &&
                              std::abs(found.distances.row(query)[rank] - expected[rank].first) <=
                                  1e-9 * expected[rank].first;
        error_count += is_equal ? 0 : 1;
      }
      INFO("query ", query, " of ", rows.rows(), " with ", x.cols(), " features and k ", k);
      REQUIRE(error_count == 0);
    }
  });
}

TEST_CASE_TEMPLATE("exact search matches brute force for any shape", T, float, double) {
  for (const auto [count, cols, k] : {std::array<size_t, 3>{2, 1, 1},
                                      {90, 6, 89},
                                      {257, 3, 15},
                                      {3000, 1, 15},
                                      {5000, 7, 1},
                                      {2500, 50, 90},
                                      {1000, 300, 15},
                                      {900, 9, 400}})
    check_exact_neighbors(make_blobs<T>(count, cols).view(), k);
  const auto x = make_blobs<T>(2000, 20);
  check_exact_neighbors(x.view(), 15, Metric::cosine);
  check_exact_neighbors(x.view(), 15, Metric::cosine, make_blobs<float>(101, 20).view());
  check_exact_neighbors(x.view(), 2000, Metric::euclidean, make_blobs<double>(1, 20).view());
}

TEST_CASE("exact search is invariant to scale and offset") {
  for (const double scale : {1e-20, 1e20})
    check_exact_neighbors(make_blobs<float>(1500, 6, scale).view(), 10);
  for (const double scale : {1e-140, 1e140})
    check_exact_neighbors(make_blobs(1500, 6, scale).view(), 10);
  check_exact_neighbors(make_blobs<double>(1500, 6, 1, 1e9).view(), 10);
  check_exact_neighbors(make_blobs<float>(1500, 6, 1, 1e4).view(), 10);
}

TEST_CASE("exact search handles outliers, distant clusters and distant queries") {
  for (const double magnitude : {1e6, 1e12}) {
    auto outliers = make_blobs(2000);
    for (size_t row = 0; row < 2000; row += 340)
      outliers.at(row, row % 6) = magnitude * static_cast<double>(row + 1);
    check_exact_neighbors(outliers.view(), 15, Metric::euclidean, make_blobs(100).view());
    auto clusters = make_blobs(2000);
    for (size_t row = 0; row < 2000; ++row)
      clusters.at(row, 0) += magnitude * static_cast<double>(row % 3);
    check_exact_neighbors(clusters.view(), 15);
  }
  auto x = make_blobs(2000);
  check_exact_neighbors(x.view(), 15, Metric::euclidean, make_blobs(20, 6, 1e7).view());
  // Beside this value, the squares of the others underflow float32.
  x.at(1, 0) = 1e60;
  check_exact_neighbors(x.view(), 15);
}

TEST_CASE("exact search orders ties and duplicates by index") {
  Samples binary = make_normal_samples(2000, 24);
  for (double& value : binary.values) value = value > 1 ? 1 : 0;
  check_exact_neighbors(binary.view(), 20);
  Samples one_hot{Doubles(size_t{300} * 300), 300};
  for (size_t row = 0; row < 300; ++row) one_hot.at(row, row) = 1;
  check_exact_neighbors(one_hot.view(), 5);
  check_exact_neighbors(repeat_samples(make_blobs(7), 300).view(), 310);
  check_exact_neighbors(repeat_samples(make_blobs(500), 2).view(), 3);
  // In float64, these queries are equally far from all samples, and their squares overflow float32.
  check_exact_neighbors(make_blobs(1000).view(), 5, Metric::euclidean,
                        make_blobs(3, 6, 1e25).view());
}

TEST_CASE("radius search matches brute force") {
  const auto x = make_blobs(1000);
  for_each_device([&](Device device) {
    const RadiusNeighbors found = make_index(x.view(), device).radius_neighbors(2.5);
    for (size_t query = 0; query < 1000; query += 50) {
      std::vector<std::int64_t> expected;
      for (const auto& [distance, row] :
           rank_samples(x.view(), x.view(), query, 999, Metric::euclidean, true)) {
        if (distance <= 2.5) expected.push_back(row);
      }
      CHECK(std::vector(found.indices.begin() + found.starts[query],
                        found.indices.begin() + found.starts[query + 1]) == expected);
    }
  });
}

TEST_CASE("approximate search reaches its recall, and misses no sample's whole neighborhood") {
  constexpr size_t kCount = 12'000;
  constexpr size_t kNeighborCount = 15;
  std::map<std::string, Samples> inputs{{"Gaussian", make_normal_samples(kCount, 16)},
                                        {"plane", make_normal_samples(kCount, 2)},
                                        {"rare clusters", make_normal_samples(kCount, 16)}};
  const Samples centers = make_normal_samples(20, 16, 4, 1);
  for (size_t i = 0; i < size_t{400} * 16; ++i)
    inputs.at("rare clusters").values[i] += centers.values[i % centers.values.size()];
  for (const auto& entry : inputs) {
    INFO(entry.first);
    const Samples& x = entry.second;
    const Neighbors exact = make_index(x.view(), Device::cpu).kneighbors(kNeighborCount);
    const Neighbors found =
        NeighborIndex(x.view(),
                      {Metric::euclidean, SearchAlgorithm::approximate, 0.9, Device::cuda})
            .kneighbors(kNeighborCount);
    Doubles recalls(kCount);
    for (size_t row = 0; row < kCount; ++row) {
      const std::set<std::int64_t> expected(exact.indices.row(row), exact.indices.row(row + 1));
      for (size_t rank = 0; rank < kNeighborCount; ++rank)
        recalls[row] +=
            static_cast<double>(expected.count(found.indices.row(row)[rank])) / kNeighborCount;
    }
    CHECK(std::accumulate(recalls.begin(), recalls.end(), 0.0) / kCount >= 0.9);
    CHECK(*std::min_element(recalls.begin(), recalls.end()) > 0.3);
    CHECK(found.distances[0] ==
          Approx(compute_distance(x.view(), 0, x.view(), found.indices[0], Metric::euclidean))
              .epsilon(1e-12));
  }
}

TEST_CASE("the cosine metric handles zero and parallel vectors on each device") {
  const Samples x{{0, 0, 0, 0, 0.1, 0.7, 0.1, 0.7, 0.3, 2.1}, 2};
  for_each_device([&](Device device) {
    const Neighbors neighbors = make_index(x.view(), device, Metric::cosine).kneighbors(4);
    CHECK(neighbors.distances.row(0)[0] == 0);
    CHECK(neighbors.distances.row(0)[1] == Approx(1));
    CHECK(neighbors.distances.row(2)[1] >= 0);
    CHECK(neighbors.distances.row(2)[1] < 1e-30);
  });
}

}  // namespace
}  // namespace lowdim::tests
