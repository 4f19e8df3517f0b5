#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <optional>

#include "options.h"
#include "signals.h"
#include "tilery/error.h"

namespace tilery::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

struct Failure {
  std::string message;
  int status = exit_failure;
};

std::optional<Failure> execute(const std::vector<std::string>& arguments,
                               std::shared_ptr<Ranks>& ranks) {
  try {
    ranks = Ranks::join(arguments);
    run_command(arguments, ranks);
    if (std::fflush(stdout) != 0) throw FileError("cannot write to standard output");
  } catch (const UsageError& error) {
    return Failure{fmt::format("{} (see tilery --help)", error.what()), exit_usage};
  } catch (const std::bad_alloc&) {
    return Failure{"out of memory"};
  } catch (const std::exception& error) {
    return Failure{error.what()};
  }
  return {};
}

int run(int argc, char** argv) {
  // A write past the limit on file sizes then fails as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  // It goes last: a launcher kills the other ranks once one has left with an error.
  std::shared_ptr<Ranks> ranks;
  const auto failure = execute({argv + 1, argv + argc}, ranks);
  std::fflush(stdout);
  die_if_signalled();

  auto message = failure ? std::optional(failure->message) : std::nullopt;
  if (ranks) message = ranks->finish(message);
  if (message) {
    std::ranges::replace_if(*message, [](unsigned char c) { return c < ' '; }, ' ');
    fmt::print(stderr, "tilery: {}\n", *message);
  }
  if (failure) return failure->status;
  return ranks && ranks->has_failed() ? exit_failure : 0;
}

}  // namespace
}  // namespace tilery::cli

int main(int argc, char** argv) { return tilery::cli::run(argc, argv); }
