#include "api/kinds.h"

#include <fmt/core.h>

#include "tilery/names.h"

namespace tilery::api {
namespace {

using Form = Argument::Form;

bool has_items(const Argument& argument) {
  const Form form = argument.form();
  return form == Form::sequence || (form == Form::tensor && argument.prototype().ndim() > 0);
}

}  // namespace

std::string Argument::fault(std::string_view function, std::string_view parameter,
                            std::string_view problem) {
  return fmt::format("{}: argument '{}': {}", function, parameter, problem);
}

Scalar Number::in(std::optional<DType> dtype) const {
  return argument->naming_faults([&] { return argument->scalar(dtype); });
}

Scalar read_scalar(const Argument& argument) { return argument.scalar({}); }

bool read_flag(const Argument& argument) {
  const Scalar number = argument.scalar({});
  const bool* truth = std::get_if<bool>(&number.value());
  return truth != nullptr ? *truth : argument.integer() != 0;
}

Tensors read_tensors(const Argument& argument) {
  Tensors tensors;
  argument.for_each([&](const Argument& item) { tensors.push_back(item.tensor()); });
  return tensors;
}

Shape read_integers(const Argument& argument) {
  if (!has_items(argument)) return {argument.integer()};
  Shape numbers;
  argument.for_each([&](const Argument& item) { numbers.push_back(item.integer()); });
  return numbers;
}

Axes read_axes(const Argument& argument) {
  if (argument.form() == Form::none && !argument.parameter.default_text.empty()) return {};
  if (!has_items(argument)) return argument.axis();
  std::vector<int> axes;
  argument.for_each([&](const Argument& item) { axes.push_back(item.axis()); });
  return axes;
}

std::vector<PadWidth> read_widths(const Argument& argument) {
  std::vector<PadWidth> widths;
  const auto add_width = [&](const Argument& sides) {
    const Shape numbers = read_integers(sides);
    if (numbers.empty() || numbers.size() > 2) {
      throw ValueError(
          Argument::fault(sides.parameter.function, sides.parameter.name,
                          "a width is one integer or (before, after), not " + to_string(numbers)));
    }
    widths.push_back({numbers.front(), numbers.back()});
  };
  std::optional<bool> starts_with_list;
  if (has_items(argument)) {
    argument.for_each([&](const Argument& item) {
      if (!starts_with_list) starts_with_list = has_items(item);
    });
  }
  const bool is_nested = starts_with_list.value_or(has_items(argument));
  is_nested ? argument.for_each(add_width) : add_width(argument);
  return widths;
}

PadMode read_pad_mode(const Argument& argument) {
  return read_choice(argument, pad_mode_from_name, "constant, edge, reflect or wrap");
}

void refuse_choice(const Argument& argument, std::string_view choices) {
  throw ValueError(fmt::format("{}: {} must be {}, not '{}'", argument.parameter.function,
                               argument.parameter.name, choices, argument.text()));
}

}  // namespace tilery::api
