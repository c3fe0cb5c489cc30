#include <pybind11/native_enum.h>

#include "convert.hpp"

namespace lowdim::bindings {

void bind_metrics(py::module_& module) {
  py::native_enum<Average>(module, "Average", "enum.Enum")
      .value("arithmetic", Average::arithmetic)
      .value("geometric", Average::geometric)
      .value("min", Average::min)
      .value("max", Average::max)
      .finalize();
  py::class_<MapMetrics>(module, "MapMetrics")
      .def(py::init<Metric, std::optional<Metric>>(), py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>());
  py::class_<Reconstruction>(module, "Reconstruction")
      .def_readonly("mean_rank", &Reconstruction::mean_rank)
      .def_readonly("mean_average_precision", &Reconstruction::mean_average_precision);
  py::class_<SampleRecalls>(module, "SampleRecalls")
      .def_readonly("recalls", &SampleRecalls::recalls)
      .def_property_readonly("neighbors", as_array(&SampleRecalls::neighbors));
  module.def("silhouette_samples", &silhouette_samples, ReleaseGil());
  module.def("calinski_harabasz_score", &calinski_harabasz_score, ReleaseGil());
  module.def("davies_bouldin_score", &davies_bouldin_score, ReleaseGil());
  module.def("adjusted_rand_score", &adjusted_rand_score, ReleaseGil());
  module.def("normalized_mutual_info_score", &normalized_mutual_info_score, ReleaseGil());
  module.def("trustworthiness", &trustworthiness, ReleaseGil());
  module.def("neighbor_recall", &neighbor_recall, ReleaseGil());
  module.def("neighbor_recall_samples", &neighbor_recall_samples, ReleaseGil());
  module.def("distortion", &distortion, ReleaseGil());
  module.def("reconstruction", &reconstruction, ReleaseGil());
}

}  // namespace lowdim::bindings
