#include "commands.h"

#include <fmt/format.h>

#include <algorithm>

#include "convert.h"
#include "evaluator.h"
#include "tilery/tilery.h"

namespace tilery::cli {
namespace {

/// Such as "[1, 0]", for a row-major position.
std::string index_text(std::int64_t position, const Shape& shape) {
  std::vector<std::int64_t> index(shape.size());
  for (auto axis = shape.size(); axis-- > 0; position /= shape[axis])
    index[axis] = position % shape[axis];
  return fmt::format("[{}]", fmt::join(index, ", "));
}

void require_convergence(const Tensor& status) {
  using enum linalg::EighStatus;
  const auto codes = status.to_vector<std::uint8_t>();
  std::vector<std::string> problems;
  for (const auto& [failure, reason] :
       {std::pair(not_finite, "held NaN or inf"), std::pair(not_converged, "did not converge")}) {
    const auto code = static_cast<std::uint8_t>(failure);
    const auto first = std::ranges::find(codes, code);
    if (first == codes.end()) continue;
    problems.push_back(status.ndim() == 0
                           ? fmt::format("the matrix {}", reason)
                           : fmt::format("{} of {} matrices {} (the first at {})",
                                         std::ranges::count(codes, code), codes.size(), reason,
                                         index_text(first - codes.begin(), status.shape())));
  }
  if (problems.empty()) return;
  throw Error(fmt::format("eigh: {}; the results hold NaN there", fmt::join(problems, " and ")));
}

}  // namespace

void run_eval(const EvalCommand& command) {
  const auto steps = parse(command.expression);
  if (!is_available(command.device)) throw DeviceError(describe(command.device));
  Variables variables;
  for (const auto& [name, path] : command.inputs) variables[name] = load(path).to(command.device);

  auto result = evaluate(command.expression, steps, std::move(variables), command.device);
  if (command.output && !std::holds_alternative<Tensor>(result)) {
    result = to_tensor(result, {.device = command.device});
  }
  const auto tensors = tensors_in(result);
  if (command.explain) {
    const auto plan = explain(tensors);
    fmt::print("{}{}", plan, plan.ends_with('\n') ? "" : "\n");
  }
  if (command.output) return save(*command.output, tensors.front());

  // Small results share their passes. Of a large one, only what is printed is computed.
  constexpr std::int64_t small = 1000;
  auto together = tensors;
  std::erase_if(together, [](const Tensor& x) { return x.size() > small; });
  eval(together);
  fmt::print("{}\n", to_text(result));
}

void run_eigh(const EighCommand& command) {
  if (!is_available(command.device)) throw DeviceError(describe(command.device));
  const auto matrices = load(command.input).to(command.device);
  linalg::EighReport report;
  auto options = command.options;
  options.report = &report;

  if (command.values && !command.vectors) {
    save(*command.values, linalg::eigvalsh(matrices, options));
  } else {
    const auto [values, vectors] = linalg::eigh(matrices, options);
    if (command.values) save(*command.values, values);
    if (command.vectors) {
      save(*command.vectors, vectors);
    } else {
      fmt::print("eigenvalues\n{}\neigenvectors\n{}\n", to_string(values), to_string(vectors));
    }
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
