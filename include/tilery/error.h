#pragma once

#include <stdexcept>
#include <string>

#include "tilery/export.h"

namespace tilery {

/// The base of all that Tilery throws. A message names the operation and the shapes or values.
class TILERY_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument has the right type and a wrong value.
class TILERY_API ValueError : public Error {
 public:
  using Error::Error;
};

/// Shapes do not fit each other or the operation.
class TILERY_API ShapeError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// The operation is not defined for a dtype.
class TILERY_API TypeError : public Error {
 public:
  using Error::Error;
};

/// An index or an axis is out of range.
class TILERY_API IndexError : public Error {
 public:
  using Error::Error;
};

/// A size passes 64 bits, or an integer scalar does not fit its tensor's dtype.
class TILERY_API OverflowError : public Error {
 public:
  using Error::Error;
};

/// Host or GPU memory ran out.
class TILERY_API MemoryError : public Error {
 public:
  using Error::Error;
};

/// A device, or a library that it needs, is missing or failed.
class TILERY_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written, or is not what it should be.
class TILERY_API FileError : public Error {
 public:
  explicit FileError(const std::string& message, int error_number = 0)
      : Error(message), error_number_(error_number) {}

  /// The `errno` of the system call that failed, or 0 if the fault is in the file.
  int error_number() const { return error_number_; }

 private:
  int error_number_;
};

}  // namespace tilery
