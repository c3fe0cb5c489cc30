#include <pybind11/native_enum.h>

#include "convert.hpp"

namespace lowdim::bindings {
namespace {

/// `compute(queries, samples)` returns the flattened matrix of their distances.
CustomMetric make_custom_metric(const py::function& compute) {
  return {[compute](const Table& queries, const Table& samples, double* out) {
    const py::gil_scoped_acquire acquire;
    const auto distances = compute(queries, samples).cast<std::vector<double>>();
    const auto count_rows = [](const Table& x) {
      const auto* sparse = std::get_if<SparseRows>(&x);
      return sparse != nullptr ? sparse->rows : std::get<Points>(x).rows();
    };
    if (distances.size() != count_rows(queries) * count_rows(samples))
      throw py::value_error("metric must return one distance for each pair of samples");
    std::copy(distances.begin(), distances.end(), out);
  }};
}

}  // namespace

void bind_neighbors(py::module_& module) {
  using Kind = Metric::Kind;
  py::native_enum<Kind>(module, "Metric", "enum.Enum")
      .value("euclidean", Kind::euclidean)
      .value("cosine", Kind::cosine)
      .value("manhattan", Kind::manhattan)
      .value("chebyshev", Kind::chebyshev)
      .value("correlation", Kind::correlation)
      .value("poincare", Kind::poincare)
      .value("precomputed", Kind::precomputed)
      .value("sqeuclidean", Kind::sqeuclidean)
      .value("haversine", Kind::haversine)
      .value("hamming", Kind::hamming)
      .value("jaccard", Kind::jaccard)
      .value("braycurtis", Kind::braycurtis)
      .value("canberra", Kind::canberra)
      .finalize();
  py::class_<CustomMetric>(module, "CustomMetric").def(py::init(&make_custom_metric));
  py::native_enum<SearchAlgorithm>(module, "SearchAlgorithm", "enum.Enum")
      .value("auto", SearchAlgorithm::automatic)
      .value("brute", SearchAlgorithm::brute)
      .value("vp_tree", SearchAlgorithm::vp_tree)
      .value("approximate", SearchAlgorithm::approximate)
      .finalize();

  py::native_enum<Device>(module, "Device", "enum.Enum")
      .value("cpu", Device::cpu)
      .value("cuda", Device::cuda)
      .finalize();
  module.def("get_cuda_device_name", &get_cuda_device_name, ReleaseGil());

  py::class_<Neighbors>(module, "Neighbors")
      .def_property_readonly("distances", as_array(&Neighbors::distances))
      .def_property_readonly("indices", as_array(&Neighbors::indices));
  py::class_<RadiusNeighbors>(module, "RadiusNeighbors")
      .def_property_readonly("starts", as_array(&RadiusNeighbors::starts))
      .def_property_readonly("distances", as_array(&RadiusNeighbors::distances))
      .def_property_readonly("indices", as_array(&RadiusNeighbors::indices));

  const auto build_index = [](const Table& x, Metric metric, SearchAlgorithm algorithm,
                              double recall, Device device, const Context& context) {
    const py::gil_scoped_release release;
    return NeighborIndex(x, {metric, algorithm, recall, device}, context);
  };
  py::class_<NeighborIndex>(module, "NeighborIndex")
      .def(py::init(build_index), py::keep_alive<1, 3>())
      .def("kneighbors", &NeighborIndex::kneighbors, ReleaseGil())
      .def("radius_neighbors",
           py::overload_cast<double, const std::optional<Table>&, const Context&>(
               &NeighborIndex::radius_neighbors, py::const_),
           ReleaseGil())
      .def("radius_neighbors_per_query",
           py::overload_cast<const std::vector<double>&, const std::optional<Table>&,
                             const Context&>(&NeighborIndex::radius_neighbors, py::const_),
           ReleaseGil())
      .def("table", &NeighborIndex::table);

  py::class_<NeighborGraph>(module, "NeighborGraph")
      .def_readonly("distances", &NeighborGraph::distances)
      .def_readonly("connectivities", &NeighborGraph::connectivities)
      .def_readonly("n_neighbors", &NeighborGraph::n_neighbors);
  const auto build_graph = [](const Table& x, std::int64_t n_neighbors, Metric metric,
                              const Context& context) {
    return neighbor_graph(x, {n_neighbors, metric}, context);
  };
  module.def("neighbor_graph", build_graph, ReleaseGil());
}

}  // namespace lowdim::bindings
