#include <pybind11/native_enum.h>

#include "convert.hpp"

namespace lowdim::bindings {
namespace {

void bind_poincare_operations(py::module_& module) {
  module.def("poincare_distance", &poincare::distance, ReleaseGil());
  module.def("poincare_pairwise_distances", &poincare::pairwise_distances, ReleaseGil());
  module.def("poincare_mobius_add", &poincare::mobius_add, ReleaseGil());
  module.def("poincare_exp", &poincare::exp, ReleaseGil());
  module.def("poincare_log", &poincare::log, ReleaseGil());
  module.def("poincare_geodesic", &poincare::geodesic, ReleaseGil());
  module.def("poincare_frechet_mean", &poincare::frechet_mean, ReleaseGil());
  module.def("poincare_to_hyperboloid", &poincare::to_hyperboloid, ReleaseGil());
  module.def("poincare_from_hyperboloid", &poincare::from_hyperboloid, ReleaseGil());
}

void bind_poincare_embedding(py::module_& module) {
  py::native_enum<Direction>(module, "Direction", "enum.Enum")
      .value("child_parent", Direction::child_parent)
      .value("parent_child", Direction::parent_child)
      .value("undirected", Direction::undirected)
      .finalize();
  py::class_<Graph>(module, "Graph")
      .def(py::init<MatrixView<std::int64_t>, std::int64_t, std::optional<Direction>,
                    decltype(Graph::name), std::vector<double>>(),
           py::keep_alive<1, 2>());
  py::class_<PoincareEmbeddingOptions>(module, "PoincareEmbeddingOptions")
      .def(py::init())
      .def_readwrite("n_components", &PoincareEmbeddingOptions::n_components)
      .def_readwrite("max_iter", &PoincareEmbeddingOptions::max_iter)
      .def_readwrite("n_negatives", &PoincareEmbeddingOptions::n_negatives)
      .def_readwrite("seed", &PoincareEmbeddingOptions::seed);
  py::class_<PoincareEmbeddingResult>(module, "PoincareEmbeddingResult")
      .def_property_readonly("embedding", as_array(&PoincareEmbeddingResult::embedding))
      .def_readonly("n_pairs", &PoincareEmbeddingResult::n_pairs)
      .def_readonly("length_scale", &PoincareEmbeddingResult::length_scale);
  module.def("poincare_embedding", &poincare_embedding, ReleaseGil());
  module.def("embed_new_nodes", &embed_new_nodes, ReleaseGil());
}

void bind_hyperbolic_tsne(py::module_& module) {
  using Options = HyperbolicTsneOptions;
  py::class_<Options> options(module, "HyperbolicTsneOptions");
  def_metric(options);
  def_viewing(options, "init", &Options::init);
  options.def(py::init())
      .def_readwrite("n_components", &Options::n_components)
      .def_readwrite("perplexity", &Options::perplexity)
      .def_readwrite("gamma", &Options::gamma)
      .def_readwrite("depth", &Options::depth)
      .def_readwrite("radius_scale", &Options::radius_scale)
      .def_readwrite("early_exaggeration", &Options::early_exaggeration)
      .def_readwrite("max_iter", &Options::max_iter)
      .def_readwrite("method", &Options::method)
      .def_readwrite("angle", &Options::angle)
      .def_readwrite("seed", &Options::seed);
  py::class_<HyperbolicTsneResult>(module, "HyperbolicTsneResult")
      .def_property_readonly("embedding", as_array(&HyperbolicTsneResult::embedding))
      .def_readonly("kl_divergence", &HyperbolicTsneResult::kl_divergence)
      .def_readonly("perplexity", &HyperbolicTsneResult::perplexity)
      .def_readonly("radius_scale", &HyperbolicTsneResult::radius_scale)
      .def_readonly("spacings", &HyperbolicTsneResult::spacings)
      .def_readonly("n_iter", &HyperbolicTsneResult::n_iter);
  module.def("hyperbolic_tsne", &hyperbolic_tsne, ReleaseGil());
  module.def("hyperbolic_tsne_objective", &hyperbolic_tsne_objective, ReleaseGil());
}

void bind_horo_pca(py::module_& module) {
  using Result = HoroPcaResult;
  using Vector = std::vector<double>;
  py::class_<HoroPcaOptions>(module, "HoroPcaOptions")
      .def(py::init())
      .def_readwrite("n_components", &HoroPcaOptions::n_components)
      .def_readwrite("n_init", &HoroPcaOptions::n_init)
      .def_readwrite("max_iter", &HoroPcaOptions::max_iter)
      .def_readwrite("seed", &HoroPcaOptions::seed);
  py::class_<Result>(module, "HoroPcaResult")
      .def_readonly("mean", &Result::mean)
      .def_property_readonly("components", as_array(&Result::components))
      .def_readonly("explained_variance", &Result::explained_variance)
      .def_readonly("explained_variance_ratio", &Result::explained_variance_ratio)
      .def_readonly("coordinate_mean", &Result::coordinate_mean)
      .def_readonly("coordinate_deviation", &Result::coordinate_deviation);
  py::class_<HoroProjection>(module, "HoroProjection")
      .def(py::init<Vector, MatrixView<double>, Vector, Vector>(), py::keep_alive<1, 3>());
  module.def("horo_pca", &horo_pca, ReleaseGil());
  module.def("horo_pca_transform", &horo_pca_transform, ReleaseGil());
}

}  // namespace

void bind_hyperbolic(py::module_& module) {
  bind_poincare_operations(module);
  bind_poincare_embedding(module);
  bind_hyperbolic_tsne(module);
  bind_horo_pca(module);
}

}  // namespace lowdim::bindings
