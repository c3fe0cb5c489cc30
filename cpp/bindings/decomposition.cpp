#include "convert.hpp"
#include "lowdim/pca_column_major.hpp"

namespace lowdim::bindings {
namespace {

template <class T>
void def_contiguous_rows(py::module_& module) {
  const auto convert = [](const py::array_t<T, 0>& x, bool single_precision,
                          const Context& context) {
    const StridedRows view{x.data(), static_cast<std::size_t>(x.shape(0)),
                           static_cast<std::size_t>(x.shape(1)), x.strides(0) / x.itemsize(),
                           x.strides(1) / x.itemsize()};
    const py::gil_scoped_release release;
    return contiguous_rows(view, single_precision, context);
  };
  module.def("contiguous_rows", convert, py::arg().noconvert(), py::arg(), py::arg());
}

template <class T>
void def_standardize_in_place(py::module_& module) {
  const auto apply = [](py::array_t<T, py::array::c_style> x, const Scaling& scaling,
                        const Context& context) {
    T* values = x.mutable_data();
    const std::size_t sample_count = x.size() / scaling.mean.size();
    const py::gil_scoped_release release;
    standardize_in_place(values, sample_count, scaling, context);
  };
  module.def("standardize_in_place", apply, py::arg().noconvert(), py::arg(), py::arg());
}

}  // namespace

void bind_decomposition(py::module_& module) {
  using Vector = std::vector<double>;
  py::class_<ColumnMoments>(module, "ColumnMoments")
      .def(py::init<Vector, Vector, Vector>())
      .def_readonly("count", &ColumnMoments::count)
      .def_readonly("mean", &ColumnMoments::mean)
      .def_readonly("variance", &ColumnMoments::variance)
      .def("scale", &ColumnMoments::scale);
  py::class_<Scaling>(module, "Scaling").def(py::init<Vector, Vector, bool>());
  module.def("check_table", &check_table, ReleaseGil());
  module.def("column_moments", &column_moments, ReleaseGil());
  module.def("pool_moments", py::overload_cast<const ColumnMoments&, const ColumnMoments&>(&pool));
  module.def("standardize", &standardize, ReleaseGil());
  def_standardize_in_place<float>(module);
  def_standardize_in_place<double>(module);
  def_contiguous_rows<std::uint8_t>(module);
  def_contiguous_rows<std::int32_t>(module);
  def_contiguous_rows<std::int64_t>(module);
  def_contiguous_rows<float>(module);
  def_contiguous_rows<double>(module);

  py::class_<Scatter>(module, "Scatter")
      .def(py::init([](std::int64_t n_samples, Vector mean, MatrixView<double> matrix) {
        Scatter scatter{n_samples, std::move(mean), Matrix<double>(matrix.rows, matrix.cols)};
        std::copy_n(matrix.data, scatter.matrix.size(), scatter.matrix.data());
        return scatter;
      }))
      .def_readonly("n_samples", &Scatter::n_samples)
      .def_readonly("mean", &Scatter::mean)
      .def_property_readonly("matrix", as_array(&Scatter::matrix));
  py::class_<PcaOptions::Mle>(module, "PcaMle").def(py::init<>());
  py::class_<PcaOptions>(module, "PcaOptions").def(py::init<decltype(PcaOptions::n_components)>());
  py::class_<PcaResult>(module, "PcaResult")
      .def_property_readonly("components", as_array(&PcaResult::components))
      .def_readonly("explained_variance", &PcaResult::explained_variance)
      .def_readonly("mean", &PcaResult::mean)
      .def_readonly("total_variance", &PcaResult::total_variance)
      .def_readonly("residual_variance", &PcaResult::residual_variance)
      .def_readonly("n_samples", &PcaResult::n_samples)
      .def_readonly("scatter", &PcaResult::scatter);
  py::class_<Projection>(module, "Projection")
      .def(py::init<MatrixView<double>, Vector, Vector>(), py::keep_alive<1, 2>());
  module.def("pca", &pca, ReleaseGil());
  module.def("pca_column_major", &pca_column_major, ReleaseGil());
  module.def("pca_transform_column_major", &pca_transform_column_major, ReleaseGil());
  module.def("scatter", &scatter, ReleaseGil());
  module.def("pool_scatters", py::overload_cast<const Scatter&, const Scatter&>(&pool),
             ReleaseGil());
  module.def("pca_of_scatter", &pca_of_scatter, ReleaseGil());
  module.def("pca_transform", &pca_transform, ReleaseGil());
  module.def("pca_score_samples", &pca_score_samples, ReleaseGil());
  module.def("pca_inverse_transform", &pca_inverse_transform, ReleaseGil());
}

}  // namespace lowdim::bindings
