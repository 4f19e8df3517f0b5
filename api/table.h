#pragma once

#include <deque>

#include "api/function.h"

// Each public signature, once. Python's functions and their stubs, those of the command line and
// the list in docs/api.md are made from it. The rows are in functions/.
namespace tilery::api {

/// A line of the reference.
struct Family {
  template <class Call>
  Function& add(std::string_view signature, std::string_view doc, Call call) {
    Function& function = functions.emplace_back(signature, doc, call);
    function.gives = gives;
    return function;
  }

  /// In Markdown.
  std::string_view title;
  /// Those that declare it in C++, with spaces between them.
  std::string_view headers;
  /// Such as "linalg". Most have none.
  std::string_view module{};
  /// Functions of no module that this one has too.
  std::vector<std::string_view> guests{};
  bool is_python_only = false;
  /// Whether each element of a result comes of that element of each argument.
  bool is_elementwise = false;
  std::vector<Function> functions{};
  /// That of the rows which are added from now on.
  Gives gives = Gives::values;
};

using Table = std::deque<Family>;

const Table& table();

void add_creation(Table& table);
void add_elementwise(Table& table);
void add_reductions(Table& table);
void add_sorting(Table& table);
void add_views(Table& table);
void add_indexing(Table& table);
void add_products(Table& table);
void add_fft(Table& table);
void add_random(Table& table);
void add_linalg(Table& table);
void add_packed(Table& table);

}  // namespace tilery::api
