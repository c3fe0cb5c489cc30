#include "lowdim/leiden.hpp"

#include <pybind11/native_enum.h>

#include "convert.hpp"

namespace lowdim::bindings {

void bind_leiden(py::module_& module) {
  py::native_enum<Affinity>(module, "Affinity", "enum.Enum")
      .value("nearest_neighbors", Affinity::nearest_neighbors)
      .value("precomputed", Affinity::precomputed)
      .finalize();
  py::class_<LeidenOptions> options(module, "LeidenOptions");
  def_metric(options);
  options.def(py::init())
      .def_readwrite("resolution", &LeidenOptions::resolution)
      .def_readwrite("affinity", &LeidenOptions::affinity)
      .def_readwrite("n_neighbors", &LeidenOptions::n_neighbors)
      .def_readwrite("n_iterations", &LeidenOptions::n_iterations)
      .def_readwrite("seed", &LeidenOptions::seed);
  py::class_<LeidenResult>(module, "LeidenResult")
      .def_property_readonly("labels", as_array(&LeidenResult::labels))
      .def_readonly("n_clusters", &LeidenResult::n_clusters)
      .def_readonly("modularity", &LeidenResult::modularity);

  module.def("leiden", &leiden, ReleaseGil());
  module.def("sweep_resolutions", &sweep_resolutions, ReleaseGil());
}

}  // namespace lowdim::bindings
