#include "commands.h"

#include <fmt/core.h>

#include "convert.h"
#include "evaluator.h"
#include "tilery/tilery.h"

namespace tilery::cli {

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
