#include "io/table/table.h"

#include <cstring>

#include "fuzz.h"
#include "io/contents.h"

using namespace tilery;

void try_input(std::string_view text) {
  const TableOptions choices[] = {
      {},
      {.columns = {"a", std::int64_t{-1}}},
      {.columns = {std::int64_t{1}}, .delimiter = ';', .decimal = ','},
      {.header = true, .skip_rows = 1},
      {.delimiter = ' ', .header = false},
      {.dtype = int16},
      {.dtype = float16},
  };
  for (const TableOptions& options : choices) {
    try {
      const Tensor x = io::read_table(text, options);
      require(x.size() <= 2 * std::ssize(text));
    } catch (const io::BadContents& error) {
      require(std::strchr(error.what(), '\n') == nullptr);
    }
  }
}
