#include "io/npy.h"

#include <cstring>

#include "core/shape.h"
#include "fuzz.h"
#include "io/npz.h"
#include "runtime/host_memory.h"
#include "tilery/error.h"

using namespace tilery;

void try_input(std::string_view text) {
  const auto file = runtime::allocate_host(std::ssize(text));
  text.copy(reinterpret_cast<char*>(file->data), text.size());
  try {
    if (text.starts_with("PK")) {
      io::read_npz(*file);
      return;
    }
    const Tensor x = io::view_npy(file);
    const auto bytes = byte_count(x.shape(), x.dtype());
    require(bytes < file->bytes);
    const auto header = io::format_npy_header(x.dtype(), x.shape());
    const auto again = io::parse_npy_header(header, std::ssize(header) + bytes);
    require(again.dtype == x.dtype() && again.shape == x.shape());
  } catch (const io::BadContents& error) {
    require(std::strchr(error.what(), '\n') == nullptr);
  } catch (const MemoryError&) {
    require(text.starts_with("PK"));
  }
}
