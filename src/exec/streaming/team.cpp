#include "exec/streaming/team.h"

#include <fcntl.h>

#include <algorithm>

#include "core/fail.h"

namespace tilery::exec {
namespace {

std::string broadcast(Team& team, int sender, std::string text) {
  if (team.rank() != sender) text.clear();
  std::uint64_t length = text.size();
  team.combine(std::as_writable_bytes(std::span(&length, 1)));
  text.resize(length);
  team.combine(std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace

bool for_any(Team* team, bool holds) {
  auto flag = static_cast<std::byte>(holds);
  if (team != nullptr) team->combine({&flag, 1});
  return flag != std::byte{0};
}

void together(Team* team, const std::function<void()>& work) {
  if (team == nullptr) return work();
  std::exception_ptr thrown;
  std::string message;
  try {
    work();
  } catch (const std::exception& error) {
    thrown = std::current_exception();
    message = error.what();
  }
  std::vector<std::byte> has_failed(team->size());
  has_failed[team->rank()] = static_cast<std::byte>(thrown != nullptr);
  team->combine(has_failed);
  const auto first =
      static_cast<int>(std::ranges::find(has_failed, std::byte{1}) - has_failed.begin());
  if (first == team->size()) return;
  message = broadcast(*team, first, message);
  if (thrown) std::rethrow_exception(thrown);
  fail<Error>("rank {}: {}", first, message);
}

std::shared_ptr<runtime::File> common_file(Team* team, const std::filesystem::path& folder,
                                           std::int64_t bytes, const std::string& failure) {
  std::shared_ptr<runtime::File> file;
  together(team, [&] {
    if (rank_in(team) != 0) return;
    file = runtime::File::temporary(folder, team != nullptr, failure);
    file->resize(bytes);
  });
  if (team == nullptr) return file;
  const std::string name =
      broadcast(*team, 0, file ? file->temporary_name().filename().string() : "");
  together(team, [&] {
    if (file) return;
    file = std::make_shared<runtime::File>(folder / name, O_RDWR,
                                           failure + ", in a folder that all ranks must share");
  });
  return file;
}

}  // namespace tilery::exec
