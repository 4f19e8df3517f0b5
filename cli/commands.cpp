#include "commands.h"

#include <fmt/format.h>

#include "language/evaluator.h"
#include "tilery/tilery.h"

namespace tilery::cli {
namespace {

constexpr std::int64_t max_printed_whole = 1000;
constexpr std::int64_t max_printed = 1 << 23;

/// Such as "[1, 0]", for a row-major position.
std::string index_text(std::int64_t position, const Shape& shape) {
  std::vector<std::int64_t> index(shape.size());
  for (auto axis = shape.size(); axis-- > 0; position /= shape[axis])
    index[axis] = position % shape[axis];
  return fmt::format("[{}]", fmt::join(index, ", "));
}

void require_convergence(const Tensor& status) {
  using enum linalg::EighStatus;
  // It may be larger than memory, so only reductions read it.
  if (!any(status).item<bool>()) return;
  std::vector<std::string> problems;
  for (const auto& [failure, reason] :
       {std::pair(not_finite, "held NaN or inf"), std::pair(not_converged, "did not converge")}) {
    const auto failed = equal(status, static_cast<int>(failure));
    const auto count = sum(failed).item<std::int64_t>();
    if (count == 0) continue;
    const auto first = argmax(failed).item<std::int64_t>();
    problems.push_back(status.ndim() == 0
                           ? fmt::format("the matrix {}", reason)
                           : fmt::format("{} of {} matrices {} (the first at {})", count,
                                         status.size(), reason, index_text(first, status.shape())));
  }
  throw Error(fmt::format("eigh: {}; the results hold NaN there", fmt::join(problems, " and ")));
}

void require_printable(const std::vector<Tensor>& tensors) {
  std::int64_t count = 0;
  for (const Tensor& x : tensors) count += std::min(x.size(), max_printed_whole);
  if (count <= max_printed) return;
  throw ValueError(
      fmt::format("the result has {} tensors, too many to print; save it with -o", tensors.size()));
}

}  // namespace

void run_eval(const EvalCommand& command) {
  const auto steps = parse(command.expression);
  const Placement placement(command.resources, command.output);
  const Device home = placement.home();
  Variables variables;
  for (const auto& [name, source] : command.inputs) {
    variables[name] = read_input(source, command.reading).to(home);
  }

  const auto result = evaluate(command.expression, steps, std::move(variables), home);
  const auto arrays = command.output ? arrays_to_save(*command.output, result, home) : Archive();
  auto tensors = command.output ? std::vector<Tensor>() : tensors_in(result);
  for (const auto& array : arrays) tensors.push_back(array.second);
  if (!command.output) require_printable(tensors);
  if (command.explain) {
    const auto plan = explain(tensors);
    fmt::print("{}{}", plan, plan.ends_with('\n') ? "" : "\n");
  }
  if (command.output) return write_output(*command.output, arrays, command.compress);

  // Small results share their passes. Of a large one, only what is printed is computed.
  std::erase_if(tensors, [](const Tensor& x) { return x.size() > max_printed_whole; });
  eval(tensors);
  fmt::print("{}\n", to_text(result));
}

void run_eigh(const EighCommand& command) {
  const auto& output = command.vectors ? command.vectors : command.values;
  const Placement placement(command.resources, output);
  const auto matrices = read_input(command.input, command.reading).to(placement.home());
  linalg::EighReport report;
  auto options = command.options;
  options.report = &report;

  if (output) {
    linalg::save_eigh(matrices, command.values, command.vectors, options);
  } else {
    const auto [values, vectors] = linalg::eigh(matrices, options);
    fmt::print("eigenvalues\n{}\n", to_string(values));
    fmt::print("eigenvectors\n{}\n", to_string(vectors));
  }
  require_convergence(report.status);
}

void run_info() {
  const auto print = [](std::string_view label, const auto& value) {
    fmt::print("{:9}{}\n", label, value);
  };
  print("tilery", version());
  print("cpu", describe(Device::cpu()));
  print("cuda:0", describe(Device::cuda()));
  for (int index = 1; is_available(Device::cuda(index)); ++index) {
    print(to_string(Device::cuda(index)), describe(Device::cuda(index)));
  }
  print("threads", thread_count());
  print("cache", cache_directory());
}

}  // namespace tilery::cli
