#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plan/executable.h"
#include "tilery/program.h"

namespace tilery::ops {

/// Where memory lies in a call.
struct Address {
  enum class List : std::uint8_t { absolute, inputs, outputs, reports };

  List list = List::absolute;
  int number = 0;
  std::int64_t byte_offset = 0;
};

/// The parameters of a captured function.
struct Parameters {
  struct Input {
    graph::NodePtr node;
    int skew;
  };

  std::vector<Input> inputs;
  std::vector<graph::NodePtr> numbers;
};

/// A value, and the memory of a call that gets it.
struct Delivery {
  graph::NodePtr value;
  Address place;
  Strides strides;
  /// Of the place. Nothing if it is aligned as allocated memory is.
  std::optional<int> skew{};
};

/// An executable, and how a call's memory and numbers become its arguments.
class Replay {
 public:
  Replay(const Parameters& parameters, std::span<const Delivery> deliveries);

  void run(const Program::Call& call, void* reports) const;

  /// The stored tensors that the function closes over.
  std::span<const runtime::BufferPtr> constants() const { return constants_; }

 private:
  void bind(const plan::Job& job, const Parameters& parameters,
            const std::map<const graph::Node*, int>& leaves);

  const runtime::Backend& backend_;
  plan::Executable executable_;
  /// For each buffer of the job.
  std::vector<Address> addresses_;
  std::vector<std::uint64_t> scalars_;
  /// The place of each number among the scalars, and its own.
  std::vector<std::pair<int, int>> numbers_;
  std::vector<runtime::BufferPtr> constants_;
};

}  // namespace tilery::ops
