#include "io/npy_header.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <set>
#include <utility>

#include "core/fail.h"
#include "core/shape.h"

namespace tilery::io {
namespace {

struct NumPyType {
  DType dtype;
  std::string_view code;
  /// What else NumPy calls it on 64-bit Linux, besides its name, between blanks.
  std::string_view aliases;
};

constexpr NumPyType numpy_types[] = {
    {bool_, "b1", " ? bool_ bool8 "},
    {int8, "i1", " b byte "},
    {int16, "i2", " h short "},
    {int32, "i4", " i intc "},
    {int64, "i8", " l q n p int int_ int0 intp long longlong "},
    {uint8, "u1", " B ubyte "},
    {uint16, "u2", " H ushort "},
    {uint32, "u4", " I uintc "},
    {uint64, "u8", " L Q N P uint uint0 uintp ulong ulonglong "},
    {float16, "f2", " e half "},
    {float32, "f4", " f single "},
    {float64, "f8", " d double float float_ "},
    {complex64, "c8", " F csingle singlecomplex "},
    {complex128, "c16", " D cdouble cfloat complex complex_ "},
};

/// What NumPy means by a type code that has no dtype here.
std::string_view describe_foreign(std::string_view code) {
  if (code.starts_with('O')) return "pickled Python objects";
  if (code.starts_with('S') || code.starts_with('U')) return "strings";
  if (code.starts_with('M')) return "datetimes";
  if (code.starts_with('m')) return "time differences";
  if (code.starts_with('V')) return "raw records";
  if (code == "f16" || code == "c32" || code == "g" || code == "G") return "long doubles";
  return "elements of an unknown type";
}

/// Reads the Python dictionary in a header.
class DictionaryReader {
 public:
  explicit DictionaryReader(std::string_view text) : rest_(text) {}

  NpyHeader read() {
    NpyHeader header;
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const auto key = read_string();
      keys.insert(key);
      expect(":");
      if (key == "descr") {
        read_type(header);
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
      } else if (key == "shape") {
        header.shape = read_shape();
      } else {
        fail<BadContents>("its header has the unknown key '{}'", printable(key));
      }
      end_item("}");
    }
    if (keys.size() != 3) fail<BadContents>("its header lacks 'descr', 'fortran_order' or 'shape'");
    return header;
  }

 private:
  bool at(std::string_view word) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.starts_with(word);
  }

  bool accept(std::string_view word) {
    if (!at(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  [[noreturn]] void malformed(std::string_view expected) const {
    fail<BadContents>("its header is malformed: expected {} at \"{}\"", expected, printable(rest_));
  }

  void expect(std::string_view word) {
    if (!accept(word)) malformed(word);
  }

  void end_item(std::string_view closing) {
    if (!at(closing)) expect(",");
  }

  std::string_view read_string() {
    accept("u");  // Python 2's Unicode strings
    const auto end = at("'") || at("\"") ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) malformed("a string");
    const auto text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_type(NpyHeader& header) {
    if (at("[")) fail<BadContents>("it holds records (a structured dtype), not numbers");
    const auto descr = read_string();
    header.big_endian = descr.starts_with('>');
    const auto code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const std::string word = fmt::format(" {} ", code);
    for (const auto& [dtype, known, aliases] : numpy_types) {
      const bool is_alias = code.find(' ') == code.npos && aliases.find(word) != aliases.npos;
      if (code != known && code != name(dtype) && !is_alias) continue;
      header.dtype = dtype;
      return;
    }
    fail<BadContents>("it holds {} (dtype '{}'), which no tensor can", describe_foreign(code),
                      printable(descr));
  }

  Shape read_shape() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      if (error == std::errc::result_out_of_range) {
        fail<BadContents>("an extent of its shape overflows 64 bits");
      }
      if (error != std::errc{}) malformed("an extent");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // Python 2's long integers
      end_item(")");
    }
    return shape;
  }

  std::string_view rest_;
};

NpyHeader parse(std::string_view file, std::int64_t file_bytes) {
  if (!file.starts_with(npy_magic)) fail<BadContents>("it is not a .npy file");
  std::size_t position = npy_magic.size();
  const auto take = [&](std::size_t count) {
    if (count > file.size() - position) fail<BadContents>("it is cut short within its header");
    return file.substr(std::exchange(position, position + count), count);
  };

  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) fail<BadContents>("its version is {}, not 1, 2 or 3", version);
  const auto length_field = take(version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_field.data(), length_field.size());
  if (std::cmp_greater(position + length, max_npy_header_bytes)) {
    fail<BadContents>("its header has {} bytes; the limit is {}", position + length,
                      max_npy_header_bytes);
  }

  auto header = DictionaryReader(take(length)).read();
  header.data_offset = static_cast<std::int64_t>(position);
  check_shape("its header", header.shape);
  const auto needed = byte_count(header.shape, header.dtype);
  if (needed > file_bytes - header.data_offset) {
    fail<BadContents>("it is shorter than its header says: {} of shape {} takes {} bytes, not {}",
                      name(header.dtype), to_string(header.shape), needed,
                      file_bytes - header.data_offset);
  }
  return header;
}

}  // namespace

NpyHeader parse_npy_header(std::string_view start, std::int64_t file_bytes) {
  try {
    return parse(start, file_bytes);
  } catch (const Error& error) {
    throw BadContents(error.what());
  }
}

std::string format_npy_header(DType dtype, const Shape& shape) {
  const auto* entry = std::ranges::find(numpy_types, dtype, &NumPyType::dtype);
  if (entry == std::end(numpy_types)) {
    fail<TypeError>("save: .npy has no {}; convert to float32 with astype first", name(dtype));
  }
  auto text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                          itemsize(dtype) == 1 ? '|' : '<', entry->code, to_string(shape));
  // Spaces and a newline bring the data to a multiple of 64. At rank 32 version 1 is still enough.
  constexpr std::size_t alignment = 64;
  const auto unpadded = npy_magic.size() + 4 + text.size() + 1;
  text.append((alignment - unpadded % alignment) % alignment, ' ');
  text += '\n';
  const char fields[] = {1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
  return std::string(npy_magic).append(fields, sizeof fields).append(text);
}

}  // namespace tilery::io
