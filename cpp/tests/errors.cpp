// The structured fields of InputError.
#include <doctest.h>

#include <limits>
#include <stdexcept>
#include <string>

#include "rows.hpp"

namespace lowdim::tests {
namespace {

template <class Function>
InputError catch_input_error(const Function& function) {
  try {
    function();
  } catch (const InputError& error) {
    return error;
  }
  throw std::logic_error("expected an InputError");
}

TEST_CASE("an invalid value has its parameter, row and column") {
  auto x = make_blobs();
  x.at(57, 4) = std::numeric_limits<double>::quiet_NaN();
  const InputError error = catch_input_error([&] { tsne(x.points()); });
  CHECK(std::string(error.what()) == "X contains NaN at row 57, column 4");
  CHECK(error.parameter() == "X");
  CHECK(error.row() == 57);
  CHECK(error.column() == 4);
}

TEST_CASE("an invalid option has a parameter, but no row or column") {
  KMeansOptions options;
  options.n_clusters = -3;
  const InputError error = catch_input_error([&] { kmeans(make_blobs().points(), options); });
  CHECK(std::string(error.what()) == "n_clusters must be positive, got -3");
  CHECK(error.parameter() == "n_clusters");
  CHECK_FALSE(error.row().has_value());
  CHECK_FALSE(error.column().has_value());
}

TEST_CASE("umap names labels of the wrong length") {
  UmapOptions options;
  options.labels = make_cyclic_labels(89, 3);
  const InputError error = catch_input_error([&] { umap(make_blobs().points(), options); });
  CHECK(std::string(error.what()) == "y has 89 labels, but X has 90 samples");
  CHECK(error.parameter() == "y");
}

TEST_CASE("a cycle has a suggestion for direction") {
  const TestMatrix<std::int64_t> edges{{0, 1, 1, 0}, 2};
  const InputError error =
      catch_input_error([&] { poincare_embedding({edges.view(), 2, {}, {}}); });
  const auto& suggestion = std::get<InputError::Suggestion>(error.parts().back());
  CHECK(suggestion.name == "direction");
  CHECK(suggestion.value == "undirected");
  CHECK(doctest::String(error.what()) == doctest::Contains("pass direction=\"undirected\""));
}

}  // namespace
}  // namespace lowdim::tests
