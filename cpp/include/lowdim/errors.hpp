#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace lowdim {

/// An invalid argument or option. The message is a sequence of typed parts, so that a caller can
/// locate the error, or format it again with other row indices, without parsing `what()`.
class InputError : public std::invalid_argument {
 public:
  /// The name of the invalid argument or option.
  struct Parameter {
    explicit Parameter(std::string_view parameter_name) : name(parameter_name) {}
    std::string name;
  };
  struct Row {
    std::size_t index;
  };
  struct Column {
    std::size_t index;
  };
  /// An option's value that would avoid the error, formatted as `name="value"`.
  struct Suggestion {
    std::string name;
    std::string value;
  };
  using Part = std::variant<std::string, Parameter, Row, Column, Suggestion>;

  explicit InputError(std::vector<Part> parts)
      : std::invalid_argument(format_message(parts)), parts_(std::move(parts)) {}

  const std::vector<Part>& parts() const { return parts_; }

  /// Each is the first part of its type, or empty if the message has none. Indices count from 0.
  std::optional<std::string> parameter() const { return find_first(&Parameter::name); }
  std::optional<std::size_t> row() const { return find_first(&Row::index); }
  std::optional<std::size_t> column() const { return find_first(&Column::index); }

 private:
  struct PartFormatter {
    std::string operator()(const std::string& text) const { return text; }
    std::string operator()(const Parameter& parameter) const { return parameter.name; }
    std::string operator()(Row row) const { return std::to_string(row.index); }
    std::string operator()(Column column) const { return std::to_string(column.index); }
    std::string operator()(const Suggestion& suggestion) const {
      return suggestion.name + "=\"" + suggestion.value + '"';
    }
  };

  static std::string format_message(const std::vector<Part>& parts) {
    std::string message;
    for (const Part& part : parts) message += std::visit(PartFormatter(), part);
    return message;
  }

  template <class PartType, class Value>
  std::optional<Value> find_first(Value PartType::* member) const {
    for (const Part& part : parts_) {
      if (const auto* match = std::get_if<PartType>(&part)) return match->*member;
    }
    return std::nullopt;
  }

  std::vector<Part> parts_;
};

}  // namespace lowdim
