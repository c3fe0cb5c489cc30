#include <pybind11/native_enum.h>

#include "convert.hpp"

namespace lowdim::bindings {

void bind_umap(py::module_& module) {
  py::native_enum<UmapInit>(module, "UmapInit", "enum.Enum")
      .value("auto", UmapInit::automatic)
      .value("spectral", UmapInit::spectral)
      .value("pca", UmapInit::pca)
      .value("random", UmapInit::random)
      .finalize();
  py::class_<UmapCurve>(module, "UmapCurve")
      .def(py::init<double, double>())
      .def_readonly("a", &UmapCurve::a)
      .def_readonly("b", &UmapCurve::b)
      .def_property_readonly("width", [](UmapCurve curve) { return get_kernel_width(curve); });

  py::class_<UmapOptions> options(module, "UmapOptions");
  def_metric(options);
  def_viewing(options, "init", &UmapOptions::init);
  def_viewing(options, "precomputed_knn", &UmapOptions::precomputed_knn);
  options.def(py::init())
      .def_readwrite("n_neighbors", &UmapOptions::n_neighbors)
      .def_readwrite("n_components", &UmapOptions::n_components)
      .def_readwrite("min_dist", &UmapOptions::min_dist)
      .def_readwrite("spread", &UmapOptions::spread)
      .def_readwrite("curve", &UmapOptions::curve)
      .def_readwrite("n_epochs", &UmapOptions::n_epochs)
      .def_readwrite("learning_rate", &UmapOptions::learning_rate)
      .def_readwrite("set_op_mix_ratio", &UmapOptions::set_op_mix_ratio)
      .def_readwrite("local_connectivity", &UmapOptions::local_connectivity)
      .def_readwrite("repulsion_strength", &UmapOptions::repulsion_strength)
      .def_readwrite("negative_sample_rate", &UmapOptions::negative_sample_rate)
      .def_readwrite("disconnection_distance", &UmapOptions::disconnection_distance)
      .def_readwrite("labels", &UmapOptions::labels)
      .def_readwrite("target_weight", &UmapOptions::target_weight)
      .def_readwrite("densmap", &UmapOptions::densmap)
      .def_readwrite("dens_lambda", &UmapOptions::dens_lambda)
      .def_readwrite("dens_frac", &UmapOptions::dens_frac)
      .def_readwrite("dens_var_shift", &UmapOptions::dens_var_shift)
      .def_readwrite("keep_index", &UmapOptions::keep_index)
      .def_readwrite("device", &UmapOptions::device)
      .def_readwrite("seed", &UmapOptions::seed);
  py::class_<UmapResult>(module, "UmapResult")
      .def_property_readonly("embedding", as_array(&UmapResult::embedding))
      .def_readonly("graph", &UmapResult::graph)
      .def_readonly("curve", &UmapResult::curve)
      .def_readonly("n_neighbors", &UmapResult::n_neighbors)
      .def_readonly("n_epochs", &UmapResult::n_epochs)
      // A copy, so that it does not keep the rest of the result alive.
      .def_property_readonly("index", [](const UmapResult& result) { return result.index; })
      .def_readonly("spacings", &UmapResult::spacings);

  module.def("umap", &umap, ReleaseGil());
  module.def("umap_layout", &umap_layout, ReleaseGil());
  module.def("fit_umap_curve", &fit_umap_curve);
}

}  // namespace lowdim::bindings
