#include "core/checked.h"
#include "core/shape.h"
#include "exec/evaluate.h"
#include "exec/streaming/team.h"
#include "exec/streaming/transfer.h"
#include "io/file.h"
#include "io/npy.h"
#include "runtime/supervision.h"

namespace tilery::io {
namespace {

/// A .npy file that a team fills tile by tile.
class TiledFile {
 public:
  TiledFile(exec::Scope& scope, const std::string& path, const Tensor& x)
      : path_(path),
        header_(format_npy_header(x.dtype(), x.shape())),
        data_bytes_(byte_count(x.shape(), x.dtype())) {
    const auto target = replaced_file(path);
    if (exec::for_any(scope.team(), !target)) {
      if (data_bytes_ > 0) home_ = scope.allocate(data_bytes_);
      return;
    }
    const auto bytes = checked_add(std::ssize(header_), data_bytes_);
    draft_ = {exec::common_file(scope.team(), target->parent_path(), bytes, cannot_write(path)),
              *target};
    exec::together(scope.team(), [&] {
      if (exec::rank_in(scope.team()) == 0) draft_.file->write(header_, 0);
      home_ = {runtime::map_to_fill(draft_.file, bytes), std::ssize(header_)};
    });
  }

  /// Where the first element goes.
  const exec::Home& home() const { return home_; }

  Draft finish() const {
    if (draft_.file) return draft_;
    return write_draft(path_, [&](const runtime::File& pipe) {
      pipe.write(header_);
      if (data_bytes_ == 0) return;
      exec::read_in_pieces(*home_.buffer, 0, data_bytes_,
                           [&](std::string_view piece, std::int64_t) { pipe.write(piece); });
    });
  }

 private:
  std::string path_;
  std::string header_;
  std::int64_t data_bytes_;
  /// The data for a pipe or a device waits in the scope's own memory or scratch instead.
  Draft draft_;
  exec::Home home_;
};

}  // namespace

bool is_streamed(const Tensor& x) {
  return exec::Scope::current(x.device()) ||
         graph::Handle::node(x)->definition()->is_in_users_file();
}

std::vector<Draft> stream_npy(const SavedFiles& files) {
  if (files.empty()) return {};
  auto scope = exec::Scope::current(Device::cpu());
  if (!scope) scope = exec::Scope::open({});
  const runtime::Work work;
  std::vector<TiledFile> tiled;
  std::vector<graph::NodePtr> nodes;
  std::vector<graph::Stored> destinations;
  for (const auto& [path, x] : files) {
    const exec::Home& home = tiled.emplace_back(*scope, path, x).home();
    if (x.size() == 0) continue;
    nodes.push_back(graph::Handle::node(x));
    destinations.push_back({home.buffer, home.origin, row_major_strides(x.shape())});
  }
  exec::write(nodes, destinations);
  std::vector<Draft> drafts;
  drafts.reserve(tiled.size());
  for (const TiledFile& file : tiled) drafts.push_back(file.finish());
  return drafts;
}

}  // namespace tilery::io
