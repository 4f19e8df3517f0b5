#pragma once

#include <array>
#include <span>
#include <vector>

#include "objects.h"

// Whether a call has the signature of a capture.
namespace tilery::python {

/// A vector that allocates only past the usual count.
template <class T>
class Few {
 public:
  T& emplace_back(T item) {
    if (size_ == near_.size()) std::ranges::move(near_, std::back_inserter(far_));
    return size_++ < near_.size() ? near_[size_ - 1] = std::move(item)
                                  : far_.emplace_back(std::move(item));
  }
  void push_back(T item) { emplace_back(std::move(item)); }

  std::size_t size() const { return size_; }
  const T* begin() const { return size_ > near_.size() ? far_.data() : near_.data(); }
  const T* end() const { return begin() + size_; }
  const T& operator[](std::size_t i) const { return begin()[i]; }

 private:
  std::size_t size_ = 0;
  std::array<T, 16> near_;
  std::vector<T> far_;
};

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
