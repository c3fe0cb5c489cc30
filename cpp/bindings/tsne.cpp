#include <pybind11/native_enum.h>

#include "convert.hpp"

namespace lowdim::bindings {

void bind_tsne(py::module_& module) {
  py::native_enum<TsneMethod>(module, "TsneMethod", "enum.Enum")
      .value("auto", TsneMethod::automatic)
      .value("exact", TsneMethod::exact)
      .value("barnes_hut", TsneMethod::barnes_hut)
      .value("fft", TsneMethod::fft)
      .finalize();
  py::native_enum<TsneInit>(module, "TsneInit", "enum.Enum")
      .value("auto", TsneInit::automatic)
      .value("spectral", TsneInit::spectral)
      .value("pca", TsneInit::pca)
      .value("random", TsneInit::random)
      .finalize();
  py::native_enum<TsneNeighbors>(module, "TsneNeighbors", "enum.Enum")
      .value("auto", TsneNeighbors::automatic)
      .value("exact", TsneNeighbors::exact)
      .value("approximate", TsneNeighbors::approximate)
      .finalize();
  py::native_enum<TsneWeights>(module, "TsneWeights", "enum.Enum")
      .value("gaussian", TsneWeights::gaussian)
      .value("uniform", TsneWeights::uniform)
      .finalize();

  py::class_<Spacings>(module, "Spacings")
      .def(py::init())
      .def(py::init<std::vector<double>, std::int64_t>())
      .def_readonly("means", &Spacings::means)
      .def_readonly("n_neighbors", &Spacings::n_neighbors);
  py::class_<TrainingIndex>(module, "TrainingIndex").def(py::init());
  py::class_<FittedMap>(module, "FittedMap")
      .def(py::init<std::optional<Table>, Metric, Points, Spacings, bool, double, double, bool,
                    TrainingIndex>(),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>())
      .def_readwrite("radius_scale", &FittedMap::radius_scale);
  py::class_<Placement>(module, "Placement")
      .def_property_readonly("embedding", as_array(&Placement::embedding))
      .def_readonly("novelty", &Placement::novelty)
      .def_readonly("neighbors", &Placement::neighbors);
  py::class_<Placer>(module, "Placer")
      .def(py::init([](const FittedMap& reference, const Context& context) {
             const py::gil_scoped_release release;
             return Placer(reference, context);
           }),
           py::keep_alive<1, 2>())
      .def("place", &Placer::place, ReleaseGil())
      .def("place_with_neighbors", &Placer::place_with_neighbors, ReleaseGil())
      .def("novelty", &Placer::novelty, ReleaseGil())
      .def("novelty_threshold", &Placer::novelty_threshold, ReleaseGil());
  module.def("embed_neighbors", &embed_neighbors, ReleaseGil());

  py::class_<TsneOptions> options(module, "TsneOptions");
  def_metric(options);
  def_viewing(options, "init", &TsneOptions::init);
  options.def(py::init())
      .def_readwrite("n_components", &TsneOptions::n_components)
      .def_readwrite("perplexity", &TsneOptions::perplexity)
      .def_readwrite("perplexities", &TsneOptions::perplexities)
      .def_readwrite("affinities", &TsneOptions::affinities)
      .def_readwrite("neighbors", &TsneOptions::neighbors)
      .def_readwrite("late_exaggeration", &TsneOptions::late_exaggeration)
      .def_readwrite("dof", &TsneOptions::dof)
      .def_readwrite("callback_every", &TsneOptions::callback_every)
      .def_property("callback", nullptr,
                    [](TsneOptions& owner, decltype(TsneOptions::callback) callback) {
                      owner.callback = std::move(callback);
                    })
      .def_readwrite("early_exaggeration", &TsneOptions::early_exaggeration)
      .def_readwrite("learning_rate", &TsneOptions::learning_rate)
      .def_readwrite("max_iter", &TsneOptions::max_iter)
      .def_readwrite("n_iter_without_progress", &TsneOptions::n_iter_without_progress)
      .def_readwrite("min_grad_norm", &TsneOptions::min_grad_norm)
      .def_readwrite("method", &TsneOptions::method)
      .def_readwrite("angle", &TsneOptions::angle)
      .def_readwrite("device", &TsneOptions::device)
      .def_readwrite("seed", &TsneOptions::seed);
  py::class_<TsneResult>(module, "TsneResult")
      .def_property_readonly("embedding", as_array(&TsneResult::embedding))
      .def_readonly("kl_divergence", &TsneResult::kl_divergence)
      .def_readonly("perplexity", &TsneResult::perplexity)
      .def_readonly("perplexities", &TsneResult::perplexities)
      .def_readonly("spacings", &TsneResult::spacings)
      .def_readonly("learning_rate", &TsneResult::learning_rate)
      .def_readonly("n_iter", &TsneResult::n_iter);
  py::class_<CsrMatrix>(module, "CsrMatrix")
      .def_property_readonly("starts", as_array(&CsrMatrix::starts))
      .def_property_readonly("columns", as_array(&CsrMatrix::columns))
      .def_property_readonly("values", as_array(&CsrMatrix::values));
  py::class_<TsneObjective>(module, "TsneObjective")
      .def_readonly("kl_divergence", &TsneObjective::kl_divergence)
      .def_property_readonly("gradient", as_array(&TsneObjective::gradient));

  module.def("tsne", &tsne, ReleaseGil());
  module.def("tsne_affinities", &tsne_affinities, ReleaseGil());
  module.def("tsne_objective", &tsne_objective, ReleaseGil());
}

}  // namespace lowdim::bindings
