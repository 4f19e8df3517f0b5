#include "io/draft.h"

#include <fcntl.h>

#include "core/checked.h"
#include "core/shape.h"
#include "exec/streaming/team.h"
#include "exec/streaming/transfer.h"
#include "io/file.h"
#include "io/npy_header.h"
#include "runtime/mapping.h"

namespace tilery::io {

Draft::Draft(exec::Scope& scope, const std::string& path, DType dtype, const Shape& shape)
    : scope_(scope),
      path_(path),
      header_(format_npy_header(dtype, shape)),
      data_bytes_(byte_count(shape, dtype)) {
  const auto target = replaced_file(path);
  if (exec::for_any(scope.team(), !target)) {
    if (data_bytes_ > 0) home_ = scope.allocate(data_bytes_);
    return;
  }
  const auto bytes = checked_add(std::ssize(header_), data_bytes_);
  file_ = exec::common_file(scope.team(), target->parent_path(), bytes, cannot_write(path));
  exec::together(scope.team(), [&] {
    if (exec::rank_in(scope.team()) == 0) file_->write(header_, 0);
    home_ = {runtime::map_to_fill(file_, bytes), std::ssize(header_)};
  });
}

void Draft::publish() {
  exec::together(scope_.team(), [&] {
    if (exec::rank_in(scope_.team()) != 0) return;
    if (!file_) return pour_into_pipe();
    file_->publish(replaced_file(path_).value_or(path_));
  });
}

void Draft::pour_into_pipe() const {
  const runtime::File pipe(path_, O_WRONLY, cannot_write(path_));
  pipe.write(header_);
  if (data_bytes_ == 0) return;
  exec::read_in_pieces(*home_.buffer, 0, data_bytes_,
                       [&](std::string_view piece, std::int64_t) { pipe.write(piece); });
}

}  // namespace tilery::io
