// Leiden on graphs whose best partitions are known.
#include <doctest.h>

#include <lowdim/leiden.hpp>

#include "rows.hpp"

namespace lowdim::tests {
namespace {

TEST_CASE_TEMPLATE("leiden separates blobs", T, float, double) {
  const auto x = make_blobs<T>(6000);
  LeidenOptions options;
  options.resolution = 0.05;
  const LeidenResult result = leiden(x.points(), options);
  REQUIRE(result.n_clusters == 3);
  size_t error_count = 0;
  for (size_t row = 0; row < x.size(); ++row)
    error_count += result.labels[row] != result.labels[row % 3] ? 1 : 0;
  CHECK(error_count <= 3);
  CHECK(leiden(x.points(), options, {1, {}}).labels == result.labels);
}

TEST_CASE("leiden splits two triangles at their bridge") {
  TestMatrix<float> matrix{std::vector<float>(49), 7};
  for (const size_t first : {1, 4}) {
    for (size_t i = 0; i < 3; ++i) matrix.at(first + i, first + (i + 1) % 3) = 1;
  }
  matrix.at(3, 4) = 1;
  LeidenOptions options;
  options.affinity = Affinity::precomputed;
  const std::vector<LeidenResult> results = sweep_resolutions(matrix.points(), {1, 0}, options);
  CHECK(results[0].labels == std::vector<std::int64_t>{2, 0, 0, 0, 1, 1, 1});
  CHECK(results[0].modularity == doctest::Approx(6.0 / 7 - 0.5));
  CHECK(results[1].labels == std::vector<std::int64_t>{1, 0, 0, 0, 0, 0, 0});

  matrix.at(0, 1) = -1;
  CHECK_THROWS_AS(leiden(matrix.points(), options), InputError);
}

}  // namespace
}  // namespace lowdim::tests
