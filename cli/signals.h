#pragma once

namespace tilery::cli {

/// From now on Ctrl-C, a hang-up or SIGTERM makes the library's work throw, so that unfinished
/// files are removed. A second one kills at once.
void unwind_on_signals();

/// Ends the process by the signal that came, if any did, as its parent expects.
void die_if_signalled();

}  // namespace tilery::cli
