#pragma once

namespace tilery::runtime {

/// A `constinit` global that is never destroyed, so the static tensors of other files may use it
/// both before `main` and after.
template <class T>
union Immortal {
  constexpr Immortal() : value() {}
  ~Immortal() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted.

  T* operator->() { return &value; }

  T value;
};

}  // namespace tilery::runtime
