#include "lowdim/hdbscan.hpp"

#include <pybind11/native_enum.h>

#include "convert.hpp"

namespace lowdim::bindings {

void bind_hdbscan(py::module_& module) {
  py::native_enum<ClusterSelectionMethod>(module, "ClusterSelectionMethod", "enum.Enum")
      .value("eom", ClusterSelectionMethod::eom)
      .value("leaf", ClusterSelectionMethod::leaf)
      .finalize();
  py::class_<ClusterSelectionOptions>(module, "ClusterSelectionOptions")
      .def(py::init<std::int64_t, std::optional<std::int64_t>, double, ClusterSelectionMethod,
                    bool>());
  py::class_<HdbscanOptions>(module, "HdbscanOptions")
      .def(py::init<std::optional<std::int64_t>, double, Metric, ClusterSelectionOptions>(),
           py::keep_alive<1, 4>());
  py::class_<CondensedTree>(module, "CondensedTree")
      .def_readonly("parents", &CondensedTree::parents)
      .def_readonly("sizes", &CondensedTree::sizes)
      .def_readonly("birth_lambdas", &CondensedTree::birth_lambdas)
      .def_readonly("death_lambdas", &CondensedTree::death_lambdas)
      .def_readonly("stabilities", &CondensedTree::stabilities)
      .def_property_readonly("sample_nodes", as_array(&CondensedTree::sample_nodes))
      .def_property_readonly("sample_lambdas", as_array(&CondensedTree::sample_lambdas));
  py::class_<ClusterSelection>(module, "ClusterSelection")
      .def_readonly("condensed_tree", &ClusterSelection::condensed_tree)
      .def_readonly("cluster_nodes", &ClusterSelection::cluster_nodes)
      .def_readonly("cluster_min_lambdas", &ClusterSelection::cluster_min_lambdas)
      .def_property_readonly("labels", as_array(&ClusterSelection::labels))
      .def_property_readonly("probabilities", as_array(&ClusterSelection::probabilities))
      .def_property_readonly("outlier_scores", as_array(&ClusterSelection::outlier_scores));
  py::class_<HdbscanResult>(module, "HdbscanResult")
      .def_property_readonly("linkage_matrix", as_array(&HdbscanResult::linkage_matrix))
      .def_property_readonly("core_distances", as_array(&HdbscanResult::core_distances))
      .def_readonly("selection", &HdbscanResult::selection);
  module.def("hdbscan", &hdbscan, ReleaseGil());
  module.def("select_clusters", &select_clusters, ReleaseGil());
  module.def("find_medoid", &find_medoid, ReleaseGil());

  using Doubles = std::vector<double>;
  py::class_<HdbscanModel>(module, "HdbscanModel")
      .def(py::init<std::optional<Table>, Metric, std::int64_t, double, Doubles,
                    std::vector<std::int64_t>, Doubles, Doubles, Doubles>(),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>());
  py::class_<HdbscanPrediction>(module, "HdbscanPrediction")
      .def_property_readonly("labels", as_array(&HdbscanPrediction::labels))
      .def_property_readonly("probabilities", as_array(&HdbscanPrediction::probabilities));
  const auto build_predictor = [](const HdbscanModel& model, const Context& context) {
    const py::gil_scoped_release release;
    return HdbscanPredictor(model, context);
  };
  py::class_<HdbscanPredictor>(module, "HdbscanPredictor")
      .def(py::init(build_predictor), py::keep_alive<1, 2>())
      .def("predict", &HdbscanPredictor::predict, ReleaseGil());
}

}  // namespace lowdim::bindings
