#include "io/draft.h"

#include <fcntl.h>

#include "exec/streaming/scope.h"
#include "exec/streaming/team.h"
#include "io/file.h"
#include "runtime/supervision.h"

namespace tilery::io {
namespace {

void as_first_of_team(const std::function<void()>& task) {
  const runtime::Work work;
  const auto scope = exec::Scope::current(Device::cpu());
  Team* const team = scope ? scope->team() : nullptr;
  exec::together(team, [&] {
    if (exec::rank_in(team) == 0) task();
  });
}

}  // namespace

Draft write_draft(const std::string& path, const std::function<void(const runtime::File&)>& write) {
  Draft draft;
  as_first_of_team([&] {
    const auto target = replaced_file(path);
    if (!target) return write(runtime::File(path, O_WRONLY, cannot_write(path)));
    draft = {runtime::File::temporary(target->parent_path(), false, cannot_write(path)), *target};
    write(*draft.file);
  });
  return draft;
}

void publish(std::span<const Draft> drafts) {
  as_first_of_team([&] {
    for (const auto step : {&runtime::File::prepare_to_publish, &runtime::File::publish}) {
      for (const auto& [file, target] : drafts) {
        if (file) std::invoke(step, file, target);
      }
    }
  });
}

}  // namespace tilery::io
