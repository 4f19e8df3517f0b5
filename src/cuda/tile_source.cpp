#include "cuda/tile_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "core/dtype.h"
#include "core/fail.h"
#include "cuda/nvrtc.h"

namespace tilery::cuda {
namespace {

using namespace fmt::literals;

constexpr const char* header = "#include \"cuda/tile_launch.cuh\"\n";
/// The file name of our lines, in the compiler's messages.
constexpr std::string_view wrapper = "<tilery>";

/// Halves are their bits.
constexpr std::array<std::string_view, dtype_count> element_types{
    "bool",           "signed char",    "short",        "int",           "long",
    "unsigned char",  "unsigned short", "unsigned int", "unsigned long", "unsigned short",
    "unsigned short", "float",          "double",       "float2",        "double2"};

std::string_view element_type(DType dtype) { return element_types[static_cast<int>(dtype)]; }

bool is_qualified_name(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  while (true) {
    const std::string_view part = name.substr(0, name.find("::"));
    if (part.empty() || is_digit(part[0]) || !std::ranges::all_of(part, is_allowed)) return false;
    if (part.size() == name.size()) return true;
    name.remove_prefix(part.size() + 2);
  }
}

struct Messages {
  /// All that is not about our lines.
  std::string users;
  bool has_users_error = false;
  /// The first error in our lines, which is about the call.
  std::string about_call;
};

/// A message begins at the left margin. Its quoted source and its notes are indented.
Messages sort_messages(const std::string& log) {
  Messages sorted;
  std::istringstream lines(log);
  bool is_ours = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.empty()) continue;
    if (line[0] != ' ') {
      is_ours = line.starts_with(wrapper) || line.find("in the compilation of") != line.npos;
      const auto error = line.find("error");
      const bool is_error = error != line.npos && error < line.find("warning");
      if (is_error && !is_ours) sorted.has_users_error = true;
      if (is_error && line.starts_with(wrapper) && sorted.about_call.empty()) {
        sorted.about_call = line.substr(line.find(": ", error) + 2);
      }
    }
    const auto mention = line.find(wrapper);
    if (is_ours || (mention != line.npos && line[0] == ' ')) continue;
    // A clash with one of our names ends in "(declared at line ...)".
    sorted.users +=
        "\n" + line.substr(0, mention == line.npos ? mention : line.rfind(" (", mention));
  }
  return sorted;
}

}  // namespace

TileSource::TileSource(std::string_view source, std::string name, int domain_rank, int group_size)
    : name_(std::move(name)), group_size_(group_size) {
  if (!is_qualified_name(name_)) {
    fail<ValueError>("tile_map: '{}' is not the name of a C++ function", name_);
  }
  if (const auto at = source.find('\0'); at != source.npos) {
    fail<ValueError>("tile_map: the source of '{}' has a null character at byte {}", name_, at);
  }
  // The blank line ends a last line that is continued.
  users_part_ = fmt::format("#line 1 \"source\"\n{}\n\n", source);
  parameters_ = {fmt::format("tilery::tile_launch::Tiling<{}>", domain_rank)};
  arguments_ = {"tile"};
  signature_ = {fmt::format("Tile<{}>", domain_rank)};
}

void TileSource::add(const std::string& type, std::string_view call, std::string shown) {
  arguments_.push_back(fmt::format("p{}.{}", parameters_.size(), call));
  parameters_.push_back("tilery::tile_launch::" + type);
  signature_.push_back(std::move(shown));
}

void TileSource::add_view(bool is_output, DType dtype, int rank, int cut,
                          kernel::detail::Border border) {
  add(fmt::format("Operand<{}, {}, {}, tilery::tile_launch::Border{{{}}}>", element_type(dtype),
                  rank, cut, static_cast<int>(border)),
      is_output ? "output(tile, number)" : "input(tile)",
      fmt::format("{}View<{}, {}>", is_output ? "Output" : "Input", element_type(dtype), rank));
}

void TileSource::add_scalar(DType dtype) {
  add(fmt::format("Number<{}>", element_type(dtype)), "get()", std::string(element_type(dtype)));
}

void TileSource::build(std::size_t parameter_bytes,
                       const std::function<void(const std::string&)>& compile) const {
  std::vector<std::string> declared;
  for (const std::string& type : parameters_) {
    declared.push_back(fmt::format("{} p{}", type, declared.size()));
  }
  // Most of the kernel comes before the source, out of reach of its macros. The namespace leaves
  // the name `kernel` free.
  const std::string text = fmt::format(
      R"({header}#line 1 "{wrapper}"
namespace tilery_entry {{
static_assert(sizeof({sizes}) == {bytes});
template <class... Operands>
TILERY_DEVICE void tilery_call(Operands... tilery_operands);
extern "C" __global__ void __launch_bounds__({group_size}) kernel({parameters}) {{
  for (long number = p0.first(); number < p0.count; number = p0.after(number)) {{
    const auto tile = p0.locate(number);
    tilery_call({arguments});
  }}
}}
}}
{source}#line 1 "{wrapper}"
template <class... TileryOperands>
TILERY_DEVICE void tilery_entry::tilery_call(TileryOperands... tilery_operands) {{
  ::{name}(tilery_operands...);
}}
)",
      "header"_a = header, "wrapper"_a = wrapper, "sizes"_a = fmt::join(parameters_, ") + sizeof("),
      "bytes"_a = parameter_bytes, "group_size"_a = group_size_,
      "parameters"_a = fmt::join(declared, ", "), "arguments"_a = fmt::join(arguments_, ", "),
      "source"_a = users_part_, "name"_a = name_);
  try {
    compile(text);
  } catch (const CompileError& error) {
    Messages messages = sort_messages(error.log);
    try {
      // An open brace or comment shows only in the lines that follow it.
      compile_to_cubin(header + users_part_, error.architecture);
    } catch (const CompileError& alone) {
      messages = sort_messages(alone.log);
    }
    if (messages.has_users_error || messages.about_call.empty()) {
      fail<ValueError>("tile_map: the source of '{}' does not compile:{}", name_, messages.users);
    }
    fail<TypeError>("tile_map: the source has no __device__ function that takes {}({}): {}", name_,
                    fmt::join(signature_, ", "), messages.about_call);
  }
}

}  // namespace tilery::cuda
