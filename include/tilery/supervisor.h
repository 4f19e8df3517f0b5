#pragma once

#include "tilery/export.h"

namespace tilery {

/// Lets the program around Tilery, such as an interpreter, unlock itself during long work and stop
/// that work. All three are called on the thread that called Tilery, which holds no lock then.
struct Supervisor {
  /// Before compiling, running or waiting. `end_work` gets its result. Pairs nest only where
  /// `check`, a function of `tile_map` or a borrowed owner's destructor calls Tilery.
  void* (*begin_work)() = nullptr;
  void (*end_work)(void* state) = nullptr;
  /// Between those two, about 20 times a second. If it throws, the work stops and the exception
  /// leaves the call. Pending tensors stay pending; an assignment is done wholly or not at all.
  void (*check)(void* state) = nullptr;
};

/// For the whole process. Call it while no other thread uses Tilery.
TILERY_API void set_supervisor(const Supervisor& supervisor);

/// For a program that exits while threads that it cannot join may be using Tilery. It waits for
/// their compiles and calls of vendors' libraries, and each sleeps for good before its next one.
/// Afterwards tensors may only be destroyed.
TILERY_API void halt_other_threads();

}  // namespace tilery
