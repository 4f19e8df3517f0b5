#pragma once

#include <array>
#include <span>
#include <vector>

#include "objects.h"

// Whether a call has the signature of a capture.
namespace tilery::python {

/// What the guards have found in one call.
struct Findings {
  Findings(nb::handle args, nb::handle kwargs) {
    values.push_back(nb::borrow(args));
    values.push_back(nb::borrow(kwargs));
  }

  /// The two above, and then one for each guard. Null where it is absent.
  Few<nb::object> values;
  Few<void*> inputs;
  /// For each input: the base of a tensor, or null.
  Few<const void*> bases;
  Few<double> numbers;
  std::vector<Tensor> holders;
  /// No two of these may be one object.
  std::vector<PyObject*> distinct;
};

class Guards {
 public:
  /// tilery/_compile/guards.py says what the items are. Their objects must outlive this.
  Guards(const nb::list& guards, const nb::list& inputs);

  bool hold(Findings& findings) const;

 private:
  enum class Source : std::uint8_t { constant, item, attribute, call, apply, again };
  enum class Test : std::uint8_t {
    identical,
    equal,
    absent,
    same_as,
    distinct,
    of_type,
    sized,
    keyed,
    number,
    numpy,
    tensor,
    address,
  };

  struct Guard {
    Source source;
    Test test;
    int holder;
    nb::handle key;
    nb::handle expected;
    /// A position in a sequence.
    Py_ssize_t position = -1;
    /// A length, or the number of another value or of a member.
    Py_ssize_t count = 0;
    nb::handle keys{};
  };

  /// An array in the memory of an input.
  struct Member {
    /// Negative if it is empty.
    int input;
    std::int64_t byte_offset;
    DType dtype;
    Device device;
    Layout layout;
    Array::Access access;
  };

  struct Input {
    std::int64_t bytes;
    int skew;
    bool is_written;
  };

  static nb::object fetch(const Guard& guard, const Findings& findings);
  bool passes(const Guard& guard, nb::handle value, Findings& findings) const;
  bool has_tensor(const Member& member, Array& x, Findings& findings) const;
  bool lies_at(const Member& member, void* first, const void* base, Findings& findings) const;
  bool are_apart(const Findings& findings) const;

  std::vector<Guard> guards_;
  std::vector<Member> members_;
  std::vector<Input> inputs_;
};

}  // namespace tilery::python
