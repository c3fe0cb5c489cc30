#include "convert.hpp"

namespace {

using lowdim::InputError;

/// Converts a part of a message to the class of the same name in `errors`.
struct PartConverter {
  py::module_ errors;

  py::object operator()(const std::string& text) const { return py::str(text); }
  py::object operator()(const InputError::Parameter& parameter) const {
    return errors.attr("Parameter")(parameter.name);
  }
  py::object operator()(InputError::Row row) const { return errors.attr("Row")(row.index); }
  py::object operator()(InputError::Column column) const {
    return errors.attr("Column")(column.index);
  }
  py::object operator()(const InputError::Suggestion& suggestion) const {
    return errors.attr("Suggestion")(suggestion.name, suggestion.value);
  }
};

void translate_input_error(std::exception_ptr exception) {
  try {
    if (exception) std::rethrow_exception(std::move(exception));
  } catch (const InputError& error) {
    const PartConverter converter{py::module_::import("lowdim.errors")};
    py::list parts;
    for (const InputError::Part& part : error.parts()) parts.append(std::visit(converter, part));
    const py::object type = converter.errors.attr("InputError");
    py::set_error(type, type(*parts));
  }
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  using lowdim::Context;
  py::register_local_exception_translator(&translate_input_error);
  py::class_<Context>(module, "Context")
      .def(py::init<int, decltype(Context::progress)>(), py::arg("n_jobs") = -1,
           py::arg("progress") = py::none());
  module.def("simd_level", &lowdim::simd_level);
  lowdim::bindings::bind_neighbors(module);
  lowdim::bindings::bind_cluster(module);
  lowdim::bindings::bind_hdbscan(module);
  lowdim::bindings::bind_leiden(module);
  lowdim::bindings::bind_decomposition(module);
  lowdim::bindings::bind_metrics(module);
  lowdim::bindings::bind_tsne(module);
  lowdim::bindings::bind_umap(module);
  lowdim::bindings::bind_hyperbolic(module);
}
