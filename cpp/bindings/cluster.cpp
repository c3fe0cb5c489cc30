#include <pybind11/native_enum.h>

#include "convert.hpp"

namespace lowdim::bindings {

void bind_cluster(py::module_& module) {
  py::native_enum<KMeansInit>(module, "KMeansInit", "enum.Enum")
      .value("kmeans_plus_plus", KMeansInit::kmeans_plus_plus)
      .value("random", KMeansInit::random)
      .finalize();
  py::class_<KMeansOptions> kmeans_options(module, "KMeansOptions");
  def_viewing(kmeans_options, "init", &KMeansOptions::init);
  kmeans_options.def(py::init())
      .def_readwrite("n_clusters", &KMeansOptions::n_clusters)
      .def_readwrite("n_init", &KMeansOptions::n_init)
      .def_readwrite("max_iter", &KMeansOptions::max_iter)
      .def_readwrite("tol", &KMeansOptions::tol)
      .def_readwrite("metric", &KMeansOptions::metric)
      .def_readwrite("seed", &KMeansOptions::seed)
      .def("check", &KMeansOptions::check);
  py::class_<Assignment>(module, "Assignment")
      .def_property_readonly("labels", as_array(&Assignment::labels))
      .def_property_readonly("costs", as_array(&Assignment::costs))
      .def_readonly("inertia", &Assignment::inertia);
  py::class_<KMeansResult, Assignment>(module, "KMeansResult")
      .def_property_readonly("cluster_centers", as_array(&KMeansResult::cluster_centers))
      .def_readonly("n_iter", &KMeansResult::n_iter)
      .def_readonly("n_used", &KMeansResult::n_used);
  py::class_<ClusterMeans>(module, "ClusterMeans")
      .def_property_readonly("means", as_array(&ClusterMeans::means))
      .def_readonly("weights", &ClusterMeans::weights)
      .def_readonly("sums_of_squares", &ClusterMeans::sums_of_squares);
  module.def("kmeans_means", &kmeans_means, ReleaseGil());
  module.def("kmeans", &kmeans, ReleaseGil());
  module.def("kmeans_assign", &kmeans_assign, ReleaseGil());
  module.def("kmeans_predict", &kmeans_predict, ReleaseGil());
  module.def("kmeans_transform", &kmeans_transform, ReleaseGil());

  py::native_enum<Linkage>(module, "Linkage", "enum.Enum")
      .value("ward", Linkage::ward)
      .value("single", Linkage::single)
      .value("complete", Linkage::complete)
      .value("average", Linkage::average)
      .finalize();
  py::class_<LinkageOptions> linkage_options(module, "LinkageOptions");
  def_metric(linkage_options);
  def_viewing(linkage_options, "connectivity", &LinkageOptions::connectivity);
  linkage_options.def(py::init()).def_readwrite("linkage", &LinkageOptions::linkage);
  py::class_<LinkageResult>(module, "LinkageResult")
      .def_property_readonly("linkage_matrix", as_array(&LinkageResult::linkage_matrix))
      .def_readonly("n_connected_components", &LinkageResult::n_connected_components);
  module.def("linkage", &linkage, ReleaseGil());
  module.def("cut", &cut, ReleaseGil());
  module.def("clusters_below", &clusters_below, ReleaseGil());
}

}  // namespace lowdim::bindings
