#pragma once

#include <pybind11/functional.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "lowdim/lowdim.hpp"

namespace py = pybind11;

namespace lowdim::bindings {

/// Owns the function of a custom metric.
struct CustomMetric : DistanceFunction {};

}  // namespace lowdim::bindings

namespace pybind11::detail {

/// Views a contiguous 2-D array of exactly this type. It never converts or copies one.
template <class T>
struct type_caster<lowdim::MatrixView<T>> {
  PYBIND11_TYPE_CASTER(lowdim::MatrixView<T>, const_name("numpy.ndarray"));

  bool load(handle source, bool /*convert*/) {
    if (!isinstance<array_t<T, array::c_style>>(source)) return false;
    const auto values = reinterpret_borrow<array_t<T>>(source);
    if (values.ndim() != 2) return false;
    value = {values.data(), static_cast<std::size_t>(values.shape(0)),
             static_cast<std::size_t>(values.shape(1))};
    return true;
  }
};

template <>
struct type_caster<lowdim::Points> {
  PYBIND11_TYPE_CASTER(lowdim::Points, const_name("numpy.ndarray"));

  bool load(handle source, bool /*convert*/) {
    return load_view<float>(source) || load_view<double>(source);
  }

  /// Copies the matrix.
  static handle cast(lowdim::Points points, return_value_policy /*policy*/, handle /*parent*/) {
    return points.visit(
        [](auto view) { return array({view.rows, view.cols}, view.data).release(); });
  }

 private:
  template <class T>
  bool load_view(handle source) {
    type_caster<lowdim::MatrixView<T>> view_caster;
    if (!view_caster.load(source, false)) return false;
    value = static_cast<lowdim::MatrixView<T>&>(view_caster);
    return true;
  }
};

/// Views a CSR tuple: SciPy's data, indices and indptr as column vectors, then the column count.
template <>
struct type_caster<lowdim::SparseRows> {
  PYBIND11_TYPE_CASTER(lowdim::SparseRows, const_name("tuple"));

  bool load(handle source, bool /*convert*/) {
    if (!isinstance<tuple>(source)) return false;
    using lowdim::MatrixView;
    const auto [values, column_indices, row_offsets, column_count] =
        source.cast<std::tuple<lowdim::Points, MatrixView<std::int32_t>, MatrixView<std::int64_t>,
                               std::size_t>>();
    value = {values, column_indices.data, row_offsets.data, row_offsets.rows - 1, column_count};
    return row_offsets.rows > 0 && column_indices.rows == values.rows();
  }

  /// Copies the matrix.
  static handle cast(const lowdim::SparseRows& x, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return pybind11::make_tuple(x.values, array({x.values.rows(), size_t{1}}, x.columns),
                                array({x.rows + 1, size_t{1}}, x.starts), x.cols)
        .release();
  }
};

/// A metric is a member of the enum `Metric`, a float, which is Minkowski's p, or a `CustomMetric`.
/// Whatever stores a metric must keep its Python object alive.
template <>
struct type_caster<lowdim::Metric> {
  PYBIND11_TYPE_CASTER(lowdim::Metric, const_name("Metric"));

  bool load(handle source, bool /*convert*/) {
    using lowdim::bindings::CustomMetric;
    if (isinstance<float_>(source)) {
      value = lowdim::Metric::minkowski(source.cast<double>());
    } else if (isinstance<CustomMetric>(source)) {
      value = lowdim::Metric::custom(&source.cast<const CustomMetric&>());
    } else {
      make_caster<lowdim::Metric::Kind> kind;
      if (!kind.load(source, false)) return false;
      value = lowdim::Metric(cast_op<lowdim::Metric::Kind>(kind));
    }
    return true;
  }

  static handle cast(lowdim::Metric metric, return_value_policy /*policy*/, handle /*parent*/) {
    if (metric.kind() == lowdim::Metric::Kind::minkowski) return float_(metric.p()).release();
    if (metric.function() == nullptr) return pybind11::cast(metric.kind()).release();
    return pybind11::cast(static_cast<const lowdim::bindings::CustomMetric*>(metric.function()),
                          return_value_policy::reference)
        .release();
  }
};

/// Transfers ownership of a returned matrix to an array.
template <class T>
struct type_caster<lowdim::Matrix<T>> {
  static constexpr auto name = const_name("numpy.ndarray");

  static handle cast(lowdim::Matrix<T>&& matrix, return_value_policy /*policy*/,
                     handle /*parent*/) {
    auto* owned = new lowdim::Matrix<T>(std::move(matrix));
    const capsule owner(owned,
                        [](void* pointer) { delete static_cast<lowdim::Matrix<T>*>(pointer); });
    return array_t<T>({owned->rows(), owned->cols()}, owned->data(), owner).release();
  }
};

/// Copies a numeric vector to or from a 1-D array, without converting each element.
template <class T>
struct numeric_vector_caster {
  PYBIND11_TYPE_CASTER(std::vector<T>, const_name("numpy.ndarray"));

  bool load(handle source, bool /*convert*/) {
    const auto values = array_t<T, array::c_style | array::forcecast>::ensure(source);
    if (!values || values.ndim() != 1) return false;
    value.assign(values.data(), values.data() + values.size());
    return true;
  }
  static handle cast(const std::vector<T>& values, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return array_t<T>(static_cast<py::ssize_t>(values.size()), values.data()).release();
  }
};
template <>
struct type_caster<std::vector<double>> : numeric_vector_caster<double> {};
template <>
struct type_caster<std::vector<std::int32_t>> : numeric_vector_caster<std::int32_t> {};
template <>
struct type_caster<std::vector<std::int64_t>> : numeric_vector_caster<std::int64_t> {};

}  // namespace pybind11::detail

namespace lowdim::bindings {

using ReleaseGil = py::call_guard<py::gil_scoped_release>;

/// A getter that exposes a matrix or vector member as an array, which keeps its owner alive.
template <class Owner, class T>
auto as_array(Matrix<T> Owner::* member) {
  return [member](const py::object& owner) {
    const Matrix<T>& matrix = owner.cast<const Owner&>().*member;
    return py::array_t<T>({matrix.rows(), matrix.cols()}, matrix.data(), owner);
  };
}

template <class Owner, class T>
auto as_array(std::vector<T> Owner::* member) {
  return [member](const py::object& owner) {
    const std::vector<T>& values = owner.cast<const Owner&>().*member;
    return py::array_t<T>(static_cast<py::ssize_t>(values.size()), values.data(), owner);
  };
}

/// Defines a write-only property, which keeps the array that it views alive.
template <class Options, class Field>
void def_viewing(py::class_<Options>& options, const char* name, Field Options::* member) {
  const auto setter = [member](Options& owner, Field value) { owner.*member = value; };
  options.def_property(name, nullptr, py::cpp_function(setter, py::keep_alive<1, 2>()));
}

/// Defines the property `metric`, which keeps a custom metric alive.
template <class Options>
void def_metric(py::class_<Options>& options) {
  const auto setter = [](Options& owner, Metric metric) { owner.metric = metric; };
  options.def_property(
      "metric", [](const Options& owner) { return owner.metric; },
      py::cpp_function(setter, py::keep_alive<1, 2>()));
}

void bind_cluster(py::module_& module);
void bind_decomposition(py::module_& module);
void bind_hyperbolic(py::module_& module);
void bind_hdbscan(py::module_& module);
void bind_leiden(py::module_& module);
void bind_metrics(py::module_& module);
void bind_neighbors(py::module_& module);
void bind_tsne(py::module_& module);
void bind_umap(py::module_& module);

}  // namespace lowdim::bindings
