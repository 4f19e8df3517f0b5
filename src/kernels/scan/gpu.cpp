#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/checked.h"
#include "cuda/cuda_writer.h"
#include "cuda/gpu.h"
#include "kernels/scan/kernel.h"

namespace tilery::scans {
namespace {

constexpr int block_threads = 256;
/// What a thread loads before it merges.
constexpr int bytes_in_flight = 64;
constexpr int max_steps_in_flight = 16;

/// What a thread of a chained scan holds in shared memory. Six work-groups fit a multiprocessor,
/// and keep its memory busy while some of them wait.
constexpr int staged_bytes = 128;
constexpr int max_staged_steps = 31;

/// The size of `State`.
int padded_bytes(const Form& form) {
  std::int64_t padded = 0;
  std::int64_t widest = 1;
  for (const Field& part : form.state()) {
    const std::int64_t size = size_of(part.type);
    padded = (ceil_div(padded, size) + 1) * size;
    widest = std::max(widest, size);
  }
  return static_cast<int>(ceil_div(padded, widest) * widest);
}

int steps_in_flight(const Form& form) {
  if (form.is_chained)
    return std::min((staged_bytes / padded_bytes(form) - 1) | 1, max_staged_steps);
  return std::clamp(bytes_in_flight / form.state_bytes(), 1, max_steps_in_flight);
}

/// Spells a form's programs as the functions that `scan_lines` takes.
class GpuEmitter {
 public:
  explicit GpuEmitter(const Form& form)
      : form_(form), writer_(no_kernel_, ir::Type::i64), steps_(writer_, form) {}

  std::pair<std::string, ir::Arguments> finish() && {
    writer_.declare_struct("State", state_types());
    const bool writes_totals = form_.writes == Form::Writes::totals;
    give("merge = [](State a, State b)",
         [&] { return steps_.merge(parts_of("a"), parts_of("b")); });
    give("read = [&](Index element)", [&] { return steps_.to_state(load(0, form_.inputs())); });
    give("read_total = [&](Index element)", [&] {
      return writes_totals || form_.is_chained ? steps_.identity()
                                               : load(form_.first_total(), form_.state());
    });
    writer_.scope("const auto write = [&](Index element, State state)", [&] { store(); }, "};");

    std::vector<std::string> numbers;
    while (numbers.size() < 5) {
      const int slot = writer_.arguments().add_scalar(static_cast<int>(numbers.size()));
      numbers.push_back(writer_.argument(ir::Type::i64, slot).text);
    }
    const auto identity = literal(steps_.identity());
    const int steps = steps_in_flight(form_);
    if (form_.is_chained) {
      const auto board = writer_.argument(ir::Type::u64, writer_.arguments().add_scalar(5)).text;
      writer_.line(
          fmt::format("tilery::scans::scan_chained<{}>({{{}}}, (Word*){}, {}, merge, read, write);",
                      steps, fmt::join(numbers, ", "), board, identity));
    } else {
      writer_.line(fmt::format(
          "tilery::scans::scan_lines<{}, {}, {}>({{{}}}, {}, merge, read, write, read_total);",
          form_.lanes, steps, writes_totals, fmt::join(numbers, ", "), identity));
    }
    writer_.include("kernels/scan/chained.cuh");
    return {writer_.finish(block_threads), std::move(writer_.arguments())};
  }

 private:
  std::vector<ir::Type> state_types() const {
    std::vector<ir::Type> types;
    for (const Field& part : form_.state()) types.push_back(part.type);
    return types;
  }

  Steps::Symbols parts_of(std::string_view object) const {
    return cuda::fields_of(object, state_types());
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

/// As `Board` wants it, after the word that hands out the lines.
runtime::BufferPtr empty_board(cuda::Gpu& gpu, const Form& form, std::int64_t lines) {
  const auto words = ceil_div(padded_bytes(form), 4);
  runtime::BufferPtr board = gpu.allocate(8 * (1 + 2 * lines * words));
  gpu.zero(board->data, board->bytes);
  return board;
}

}  // namespace

Method choose_for_gpu(const Operation& operation, Extents extents) {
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
  const auto block = block_of(1 << 12, 1 << 16, 2048);
  const Form chained{.operation = operation, .is_chained = true};
  if (block == length || padded_bytes(chained) > staged_bytes) {
    return {cuda::warp_threads, true, block};
  }
  return {block_threads, true, std::int64_t{block_threads} * steps_in_flight(chained), true};
}

std::string gpu_source(const Form& form) { return GpuEmitter(form).finish().first; }

Kernel compile_for_gpu(const Form& form, int index) {
  auto code = GpuEmitter(form).finish();
  return
      [function = cuda::Gpu::get(index).load_kernel(code.first), arguments = std::move(code.second),
       index, form](const Cut& cut, std::span<std::byte* const> arrays) {
        const auto [outer, length, inner] = cut.extents;
        const auto lines = outer * cut.blocks * inner;
        const auto blocks =
            std::min<std::int64_t>(ceil_div(lines, block_threads / form.lanes), INT32_MAX);
        cuda::Gpu& gpu = cuda::Gpu::get(index);
        const runtime::BufferPtr board = form.is_chained ? empty_board(gpu, form, lines) : nullptr;
        const auto address = reinterpret_cast<std::int64_t>(board ? board->data : nullptr);
        const auto numbers = std::bit_cast<std::array<std::uint64_t, 6>>(
            std::array{lines, length, inner, cut.block, cut.blocks, address});
        gpu.launch(*function, {static_cast<unsigned>(blocks), block_threads},
                   arguments.bind(arrays, numbers));
      };
}

}  // namespace tilery::scans
