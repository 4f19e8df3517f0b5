#include "exec/reports.h"

#include <exception>
#include <utility>
#include <vector>

#include "exec/devices.h"
#include "exec/evaluate.h"

namespace tilery::exec {
namespace {

/// Each holds on to all that it is computed from.
constexpr std::size_t max_postponed = 8;

struct Postponed {
  std::vector<Report> reports;
  std::exception_ptr failure;
};

thread_local Postponed postponed;

std::uint64_t value_of(const Report& report) {
  std::uint64_t value = 0;
  backend_of(report.node->device).download(&value, stored(report.node).first(), sizeof value);
  return value;
}

void store_together(std::span<const Report> reports, std::span<const graph::NodePtr> others) {
  graph::Nodes nodes(others);
  for (const Report& report : reports) nodes.push_back(report.node);
  evaluate(nodes);
}

void examine_postponed_with(std::span<const graph::NodePtr> others) {
  if (postponed.reports.empty()) return;
  std::vector<Report> reports = std::exchange(postponed.reports, {});
  try {
    store_together(reports, others);
  } catch (...) {
    postponed.reports = std::move(reports);
    throw;
  }
  try {
    examine(reports);
  } catch (...) {
    if (!postponed.failure) postponed.failure = std::current_exception();
    throw;
  }
}

}  // namespace

void examine(std::span<const Report> reports, std::span<const graph::NodePtr> others) {
  store_together(reports, others);
  for (const Report& report : reports) {
    const std::uint64_t value = value_of(report);
    if (value != Report::clean) report.raise(static_cast<std::int64_t>(value ^ Report::sign_bit));
  }
}

void postpone(Report report, std::span<const graph::NodePtr> others) {
  postponed.reports.push_back(std::move(report));
  if (postponed.reports.size() > max_postponed) examine_postponed_with(others);
}

graph::Nodes postponed_nodes() {
  graph::Nodes nodes;
  for (const Report& report : postponed.reports) nodes.push_back(report.node);
  return nodes;
}

void examine_postponed() { examine_postponed_with({}); }

bool has_postponed() { return !postponed.reports.empty() || postponed.failure; }

void raise_postponed() {
  examine_postponed();
  if (postponed.failure) std::rethrow_exception(postponed.failure);
}

void drop_postponed() { std::exchange(postponed, {}); }

}  // namespace tilery::exec
