#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/checked.h"
#include "cuda/cuda_writer.h"
#include "cuda/gpu.h"
#include "scan/kernel.h"

namespace tilery::scans {
namespace {

constexpr int block_threads = 256;
/// What a thread loads before it merges.
constexpr int bytes_in_flight = 64;
constexpr int max_steps_in_flight = 16;

/// Spells a form's programs as the functions that `scan_lines` takes.
class GpuEmitter {
 public:
  explicit GpuEmitter(const Form& form)
      : form_(form), writer_(no_kernel_, ir::Type::i64), steps_(writer_, form) {}

  std::pair<std::string, ir::Arguments> finish() && {
    writer_.scope(
        "struct State",
        [&] {
          for (const ir::Symbol& part : parts_of("")) {
            writer_.line(fmt::format("{} {};", cuda::cuda_type(part.type), part.text.substr(1)));
          }
        },
        "};");
    const bool writes_totals = form_.writes == Form::Writes::totals;
    give("merge = [](State a, State b)",
         [&] { return steps_.merge(parts_of("a"), parts_of("b")); });
    give("read = [&](Index element)", [&] { return steps_.to_state(load(0, form_.inputs())); });
    give("read_total = [&](Index element)", [&] {
      return writes_totals ? steps_.identity() : load(form_.first_total(), form_.state());
    });
    writer_.scope("const auto write = [&](Index element, State state)", [&] { store(); }, "};");

    std::vector<std::string> numbers;
    while (numbers.size() < 5) {
      const int slot = writer_.arguments().add_scalar(static_cast<int>(numbers.size()));
      numbers.push_back(writer_.argument(ir::Type::i64, slot).text);
    }
    int bytes = 0;
    for (const Field& part : form_.state()) bytes += size_of(part.type);
    writer_.line(fmt::format(
        "tilery::scans::scan_lines<{}, {}, {}>({{{}}}, {}, merge, read, write, read_total);",
        form_.lanes, std::clamp(bytes_in_flight / bytes, 1, max_steps_in_flight), writes_totals,
        fmt::join(numbers, ", "), literal(steps_.identity())));
    return {"#include \"scan/lines.cuh\"\n" + writer_.finish(block_threads),
            std::move(writer_.arguments())};
  }

 private:
  Steps::Symbols parts_of(std::string_view object) const {
    Steps::Symbols parts;
    for (const Field& part : form_.state()) {
      parts.push_back({fmt::format("{}.p{}", object, parts.size()), part.type});
    }
    return parts;
  }

  static std::string literal(const Steps::Symbols& state) {
    std::string text = "State{";
    for (const ir::Symbol& part : state) text += part.text + ", ";
    return text + "}";
  }

  void give(const std::string& function, const std::function<Steps::Symbols()>& state) {
    writer_.scope(
        "const auto " + function, [&] { writer_.line("return " + literal(state()) + ";"); }, "};");
  }

  /// Calls `visit` with the C++ for each part of the element at `element`.
  template <class Visit>
  void each_part(int array, const std::vector<Field>& fields, bool is_written, const Visit& visit) {
    for (const auto& [type, parts] : fields) {
      const auto pointer = writer_.buffer(array++, type, is_written);
      for (int part = 0; part < parts; ++part)
        visit(type, fmt::format("{}[element * {} + {}]", pointer, parts, part));
    }
  }

  Steps::Symbols load(int array, const std::vector<Field>& fields) {
    Steps::Symbols parts;
    each_part(array, fields, false, [&](ir::Type type, const std::string& place) {
      parts.push_back(writer_.define(type, place));
    });
    return parts;
  }

  void store() {
    const Steps::Symbols parts = steps_.from_state(parts_of("state"));
    auto next = parts.begin();
    each_part(form_.first_output(), form_.outputs(), true, [&](ir::Type, const std::string& place) {
      writer_.line(fmt::format("{} = {};", place, (next++)->text));
    });
  }

  const Form& form_;
  const ir::Kernel no_kernel_{};
  cuda::CudaWriter writer_;
  Steps steps_;
};

}  // namespace

Method choose_for_gpu(Extents extents) {
  constexpr std::int64_t min_coalesced_columns = 16;
  constexpr std::int64_t min_shared_length = 24;
  const auto [outer, length, inner] = extents;
  // Lines stay whole if they fill the device, and are short enough for accurate sums.
  const auto block_of = [&, lines = outer * inner](std::int64_t enough_lines, std::int64_t most,
                                                   std::int64_t size) {
    return extents.length <= (lines >= enough_lines ? most : size) ? extents.length : size;
  };
  if (inner >= min_coalesced_columns || length < min_shared_length) {
    return {1, false, block_of(1 << 16, 2048, 128)};
  }
  return {cuda::warp_threads, true, block_of(1 << 12, 1 << 16, 2048)};
}

std::string gpu_source(const Form& form) { return GpuEmitter(form).finish().first; }

Kernel compile_for_gpu(const Form& form, int index) {
  auto code = GpuEmitter(form).finish();
  return [function = cuda::Gpu::get(index).load_kernel(code.first),
          arguments = std::move(code.second), index,
          lanes = form.lanes](const Cut& cut, std::span<std::byte* const> arrays) {
    const auto [outer, length, inner] = cut.extents;
    const auto lines = outer * cut.blocks * inner;
    const auto blocks = std::min<std::int64_t>(ceil_div(lines, block_threads / lanes), INT32_MAX);
    const auto numbers = std::bit_cast<std::array<std::uint64_t, 5>>(
        std::array{lines, length, inner, cut.block, cut.blocks});
    cuda::Gpu::get(index).launch(*function, {static_cast<unsigned>(blocks), block_threads},
                                 arguments.bind(arrays, numbers));
  };
}

}  // namespace tilery::scans
