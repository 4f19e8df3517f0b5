#include "api/function.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "api/suggestion.h"

namespace tilery::api {
namespace {

/// Removes what comes before the first of `ends` from `text`, and returns it.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view word = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(word.size());
  return word;
}

/// Also removes any spaces after it.
bool take(std::string_view& text, std::string_view symbol) {
  if (!text.starts_with(symbol)) return false;
  text.remove_prefix(std::min(text.find_first_not_of(' ', symbol.size()), text.size()));
  return true;
}

Value literal(const std::string& text) {
  if (text.empty() || text == "None") return {};
  if (text == "True" || text == "False") return Scalar(text == "True");
  if (text.starts_with('\'')) return text.substr(1, text.size() - 2);
  return text.find('.') == text.npos ? Scalar(std::stoll(text)) : Scalar(std::stod(text));
}

}  // namespace

void Function::parse(std::string_view signature, std::initializer_list<Type> types) {
  name = take_until(signature, "(");
  bool python_counts = true;
  bool command_line_counts = true;
  take(signature, "(");
  for (const Type& type : types) {
    if (take(signature, "*,")) python_counts = command_line_counts = false;
    Parameter& parameter = parameters.emplace_back();
    parameter.function = name;
    parameter.collects = take(signature, "*");
    collects_ |= parameter.collects;
    if (parameter.collects) python_counts = command_line_counts = false;
    python_positions += python_counts;
    command_line_positions += command_line_counts;
    parameter.name = take_until(signature, "=,;)");
    if (take(signature, "=")) parameter.default_text = take_until(signature, ",;)");
    required_ += parameter.default_text.empty();
    parameter.default_value = literal(parameter.default_text);
    parameter.annotation = type.annotation;
    if (type.takes_none || parameter.default_text == "None") parameter.annotation += " | None";
    if (take(signature, ";")) python_counts = false;
    take(signature, ",");
  }
  if (parameters.back().name.empty() || !take(signature, ")")) {
    throw std::logic_error(name + ": the signature and the call differ in their parameters");
  }
  if (take(signature, "->")) result = take_until(signature, "(");
  while (take(signature, "(") || take(signature, ",")) {
    fields.emplace_back(take_until(signature, ",)"));
  }
}

std::array<int, max_parameters> Function::match(int count, int limit,
                                                std::span<const std::string_view> keywords) const {
  std::array<int, max_parameters> places;
  places.fill(-1);
  const int placed = std::min(count, limit);
  for (int i = 0; i < placed; ++i) places[i] = i;
  if (collects_) {
    places[limit] = placed;
  } else if (count > limit) {
    throw TypeError(
        fmt::format("{}: too many positional arguments: {} for at most {}", name, count, limit));
  }
  for (const std::string_view keyword : keywords) {
    // xarray gives a namespace's `var` and `std` NumPy's name.
    const std::string_view own = keyword == "ddof" ? "correction" : keyword;
    const auto found = std::ranges::find(parameters, own, &Parameter::name);
    if (found == parameters.end()) {
      std::vector<std::string_view> names;
      for (const Parameter& parameter : parameters) names.push_back(parameter.name);
      throw TypeError(Argument::fault(name, keyword,
                                      "there is no such parameter" + suggestion(keyword, names)));
    }
    if (std::exchange(places[found - parameters.begin()], count++) >= 0) {
      throw TypeError(Argument::fault(name, keyword, "it is given twice"));
    }
  }
  for (int i = placed; i < required_; ++i) {
    if (places[i] < 0) throw TypeError(Argument::fault(name, parameters[i].name, "it is missing"));
  }
  return places;
}

}  // namespace tilery::api
