#include "tilery/program.h"

#include <algorithm>
#include <atomic>

#include "core/fail.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "exec/evaluate.h"
#include "exec/run.h"
#include "exec/streaming/scope.h"
#include "ops/array/regions.h"
#include "ops/build.h"
#include "ops/checks.h"
#include "ops/compile/replay.h"
#include "runtime/supervision.h"
#include "tilery/reductions.h"

namespace tilery {
namespace {

using graph::Handle;
using graph::NodePtr;
using List = ops::Address::List;

/// Each report has a place of its own in one buffer.
constexpr std::int64_t report_bytes = Program::alignment;

/// Stores what is costly and would be the same in every call.
void evaluate_constants(const graph::Function& function) {
  graph::Nodes constants;
  for (int entry = 0; entry < function.size(); ++entry) {
    const graph::Definition& definition = function.definition(entry);
    const bool is_costly = definition.as<graph::Call>() == nullptr &&
                           (!definition.is_fusable() || definition.as<graph::Reduce>() != nullptr ||
                            definition.as<graph::Result>() != nullptr);
    if (is_costly && !definition.is_traced && !definition.reads_foreign_memory &&
        !graph::is_vast(function.node(entry).size, definition)) {
      constants.push_back(function.share(entry));
    }
  }
  exec::evaluate(constants);
}

}  // namespace

struct Program::State : std::enable_shared_from_this<State> {
  Device device;
  const runtime::Backend& backend = exec::backend_of(device);
  /// If the function writes to an input, its checks run before all else.
  std::optional<ops::Replay> checks{};
  std::optional<ops::Replay> work{};
  int report_count = 0;
  /// The constants that are not ours, and holders of the others that allow for any stream.
  std::vector<runtime::BufferPtr> foreign{};
  std::vector<std::shared_ptr<const void>> own{};
  /// A recorded graph may use its kernels and constants at any time.
  mutable std::atomic<bool> is_immortal = false;

  explicit State(Device device) : device(device) {}

  void hold_constants_of(const ops::Replay& replay) {
    for (const runtime::BufferPtr& buffer : replay.constants()) {
      if (buffer->origin == runtime::Buffer::Origin::allocated) {
        own.push_back(backend.lend(buffer));
      } else {
        foreign.push_back(buffer);
      }
    }
  }

  bool run(const Call& call) const {
    const bool is_recorded = call.stream && backend.is_recording();
    if (is_recorded && !is_immortal.exchange(true)) new std::shared_ptr(shared_from_this());
    if (report_count == 0) {
      if (work) work->run(call, nullptr);
      return true;
    }
    const runtime::BufferPtr reports = backend.allocate(report_count * report_bytes);
    if (!is_recorded) {
      (checks ? checks : work)->run(call, reports->data);
      if (!are_clean(*reports)) return false;
    }
    if (is_recorded || checks) work->run(call, reports->data);
    return true;
  }

  bool are_clean(const runtime::Buffer& reports) const {
    SmallVector<std::array<std::uint64_t, report_bytes / 8>, 8> values;
    values.resize(report_count);
    backend.download(values.data(), reports.data, reports.bytes);
    return std::ranges::all_of(values, [](auto value) { return value[0] == exec::Report::clean; });
  }
};

bool Program::can_replay() {
  return !Capture::is_running() && !exec::Scope::current(Device::cpu());
}

std::pair<Tensor, void*> Program::allocate(const Shape& shape, DType dtype, Device device) {
  if (element_count(shape) == 0) return {ops::make_constant({}, dtype, shape, device), nullptr};
  runtime::BufferPtr buffer = exec::backend_of(device).allocate(byte_count(shape, dtype));
  void* const data = buffer->data;
  return {ops::make_stored(std::move(buffer), 0, dtype, shape, row_major_strides(shape)), data};
}

bool Program::run(const Call& call) const {
  const State& state = *state_;
  bool is_done = false;
  const auto run = [&] { is_done = state.run(call); };
  const runtime::Work work;
  if (call.stream) {
    state.backend.on_stream(*call.stream, std::cref(run));
  } else if (call.holders.empty() && state.foreign.empty()) {
    run();
  } else {
    plan::Job::List<runtime::BufferPtr> buffers{std::span(state.foreign)};
    for (const Tensor& holder : call.holders) {
      buffers.push_back(exec::stored_in_place(Handle::node(holder)).buffer);
    }
    exec::with_buffers(buffers, state.backend, std::cref(run));
  }
  return is_done;
}

Device Program::device() const { return state_->device; }

bool Program::reads(const void* memory, std::int64_t bytes) const {
  return std::ranges::any_of(state_->foreign, [&](const runtime::BufferPtr& buffer) {
    return memory < buffer->data + buffer->bytes &&
           buffer->data < static_cast<const std::byte*>(memory) + bytes;
  });
}

struct Capture::State {
  std::optional<ops::CapturedChecks> scope{std::in_place};
  ops::Parameters parameters;
  std::vector<ops::Delivery> outputs;
  std::vector<ops::Delivery> writes;
};

Capture::Capture() : state_(std::make_unique<State>()) {}
Capture::~Capture() = default;

bool Capture::is_running() { return exec::Capturing::current() != nullptr; }

bool Capture::has_values(const Tensor& x) { return !ops::is_traced(x); }

bool Capture::happens(const Tensor& x) {
  if (has_values(Handle::wrap(exec::Capturing::resolved(Handle::node(x))))) {
    return any(x).item<bool>();
  }
  ops::check(x, ops::make_constant({}, int64, {}, x.device()), [](std::int64_t) {
    fail<ValueError>(
        "a function in a loop or a branch has got values that it refuses, such as a negative index "
        "or weights that sum to zero; call it outside for the cause");
  });
  return false;
}

Tensor Capture::add_input(const Shape& shape, DType dtype, Device device, int skew) {
  auto& inputs = state_->parameters.inputs;
  inputs.push_back({graph::make_node(shape, dtype, device, graph::Parameter{}), skew});
  return Handle::wrap(inputs.back().node);
}

Tensor Capture::add_number(Device device) {
  return Handle::wrap(state_->parameters.numbers.emplace_back(
      graph::make_node({}, float64, device, graph::Parameter{})));
}

void Capture::add_output(const Tensor& value, std::optional<int> skew) {
  const ops::Address place{List::outputs, static_cast<int>(state_->outputs.size())};
  state_->outputs.push_back({Handle::node(value), place, row_major_strides(value.shape()), skew});
}

void Capture::add_write(int input, const Layout& region, const Tensor& whole) {
  const std::int64_t offset = region.offset * itemsize(whole.dtype());
  const auto skew = (state_->parameters.inputs.at(input).skew + offset) % Program::alignment;
  state_->writes.push_back({Handle::node(ops::view_of(whole, region)),
                            {List::inputs, input, offset},
                            region.strides(),
                            static_cast<int>(skew)});
}

bool Capture::is_input(const Tensor& x, int input) const {
  return Handle::node(x) == state_->parameters.inputs.at(input).node;
}

bool Capture::has_refused_read() const { return state_->scope && state_->scope->has_refused(); }

std::optional<Program> Capture::finish() {
  auto& [scope, parameters, outputs, writes] = *state_;
  std::vector<ops::Delivery> reports;
  for (const ops::Check& check : scope.value().checks) {
    const ops::Address place{List::reports, 0, std::ssize(reports) * report_bytes};
    reports.push_back({check.report().node, place, {}, 0});
  }
  scope.reset();
  graph::Nodes roots;
  for (const auto* deliveries : {&outputs, &writes, &reports}) {
    for (const ops::Delivery& delivery : *deliveries) roots.push_back(delivery.value);
  }
  const Device device = roots.empty() ? Device::cpu() : roots[0]->device;
  if (std::ranges::count(roots, device, &graph::Node::device) < std::ssize(roots) ||
      graph::Function(roots).runs_users_code()) {
    return std::nullopt;
  }
  evaluate_constants(graph::Function(roots));

  const runtime::Work work;
  const auto program = std::make_shared<Program::State>(device);
  program->report_count = static_cast<int>(reports.size());
  if (!writes.empty() && !reports.empty()) {
    program->hold_constants_of(program->checks.emplace(parameters, reports));
  }
  std::ranges::move(writes.empty() ? reports : writes, std::back_inserter(outputs));
  if (!outputs.empty()) program->hold_constants_of(program->work.emplace(parameters, outputs));
  // The first run may be on another stream than the one that has made the constants.
  if (!program->own.empty()) program->backend.synchronize();
  return Program(program);
}

LateErrors::LateErrors(bool (*may_wait)()) : outer_(ops::may_postpone_checks) {
  raise();
  ops::may_postpone_checks = may_wait;
}

LateErrors::~LateErrors() {
  ops::may_postpone_checks = outer_;
  exec::drop_postponed();
}

void LateErrors::raise() { exec::raise_postponed(); }

}  // namespace tilery
