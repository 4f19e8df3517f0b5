#pragma once

#include <functional>
#include <string>

#include "runtime/file.h"
#include "tilery/streaming.h"

// What the members of a team do together. A null team is this process alone.
namespace tilery::exec {

inline int rank_in(const Team* team) { return team != nullptr ? team->rank() : 0; }
inline int size_of(const Team* team) { return team != nullptr ? team->size() : 1; }

/// Whether it holds for any member.
bool for_any(Team* team, bool holds);

/// Runs `work`, which must not use the team, and returns when every member has. If it throws for
/// any of them, it throws for all.
void together(Team* team, const std::function<void()>& work);

/// A temporary file of `bytes` that every member has open. The first owns it.
std::shared_ptr<runtime::File> common_file(Team* team, const std::filesystem::path& folder,
                                           std::int64_t bytes, const std::string& failure);

}  // namespace tilery::exec
