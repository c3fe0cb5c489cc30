#pragma once

#include <cmath>
#include <optional>
#include <sstream>
#include <string_view>
#include <type_traits>

#include "base/thread_pool.hpp"
#include "lowdim/errors.hpp"
#include "lowdim/matrix.hpp"

namespace lowdim {

using Parameter = InputError::Parameter;
using Row = InputError::Row;
using Column = InputError::Column;
using Suggestion = InputError::Suggestion;

/// Throws an InputError. Parts of the four types above stay typed, and the others are streamed to
/// text. Pass every row index as a `Row`: callers that work in blocks offset only those.
template <class... Parts>
[[noreturn]] void throw_input_error(const Parts&... parts) {
  std::vector<InputError::Part> message;
  std::ostringstream text;
  const auto append = [&](const auto& part) {
    if constexpr (std::is_convertible_v<decltype(part), InputError::Part>) {
      message.emplace_back(part);
    } else {
      text.str("");
      text << part;
      message.emplace_back(text.str());
    }
  };
  (append(parts), ...);
  throw InputError(std::move(message));
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) throw_input_error(parts...);
}

void require_positive(std::string_view name, double value);

/// A size in MB or GB, for a message.
std::string format_bytes(double bytes);

/// Returns an error message that names `description` if `bytes` exceeds the available memory.
std::optional<std::string> get_memory_error(std::string_view description, double bytes);

/// Throws an InputError that names `description` if `bytes` exceeds the available memory.
void require_memory(std::string_view description, double bytes);

/// Like the overload above, with the size given per row and per value of `x`.
inline void require_memory(std::string_view description, Points x, double bytes_per_row,
                           double bytes_per_value) {
  require_memory(description,
                 static_cast<double>(x.rows()) *
                     (bytes_per_row + bytes_per_value * static_cast<double>(x.cols())));
}

inline double get_element_size(Points x) {
  return x.visit([](auto view) -> double { return sizeof(*view.data); });
}

inline void require_finite(std::string_view name, double value, size_t row, size_t col) {
  if (std::isfinite(value)) return;
  throw_input_error(Parameter(name), " contains ", std::isnan(value) ? "NaN" : "infinity",
                    " at row ", Row{row}, ", column ", Column{col});
}

void require_shape(std::string_view name, size_t rows, size_t cols);

void require_square(size_t rows, size_t cols);

/// The magnitude up to which a negative precomputed distance is rounding error, as in 1 - cosine
/// similarity. `max_abs` is the maximum absolute value in `values`. Callers must treat such a
/// distance as 0.
double compute_distance_tolerance(Points values, double max_abs);
void require_distance(double value, size_t row, size_t col, double tolerance);

/// Checks that no entry of `x` is negative by more than `compute_distance_tolerance`.
void check_distances(Points x, ThreadPool& thread_pool);

/// Validates one weight for each of `row_count` samples. Returns them, or ones if there are none.
std::vector<double> validate_weights(const std::optional<std::vector<double>>& weights,
                                     size_t row_count);

/// Checks that `x` is not empty and is finite. Returns its maximum absolute value.
double validate_and_get_max_abs(std::string_view name, Points x, ThreadPool& thread_pool);

}  // namespace lowdim
