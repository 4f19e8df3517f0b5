#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "core/checked.h"
#include "core/fail.h"
#include "core/shape.h"
#include "exec/streaming/transfer.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/zip.h"
#include "runtime/host_memory.h"

namespace tilery::io {
namespace {

constexpr std::string_view member_suffix = ".npy";
/// What unpacking may add to the size of the file.
constexpr std::int64_t max_inflation = std::int64_t{64} << 30;

struct Member {
  std::string name;
  zip_uint64_t index;
  std::int64_t bytes;
};

class ArchiveReader {
 public:
  explicit ArchiveReader(const runtime::Buffer& file) : file_(file) {
    if (file.bytes == 0) fail<BadContents>("it is empty");
    ZipError error;
    zip_ = open_zip(zip_source_buffer_create(file.data, file.bytes, 0, &error), ZIP_RDONLY, error);
    if (!zip_) {
      fail<BadContents>("it is cut short, damaged or no .npz archive ({})",
                        zip_error_strerror(&error));
    }
    std::map<std::string_view, std::size_t> places;
    for (zip_int64_t index = 0; index < zip_get_num_entries(zip_.get(), 0); ++index) {
      zip_stat_t entry;
      if (zip_stat_index(zip_.get(), index, 0, &entry) != 0) damaged(zip_get_error(zip_.get()));
      std::string_view name = entry.name;
      // macOS adds a file of attributes for each one that it packs.
      if (!name.ends_with(member_suffix) || name.starts_with("__MACOSX/")) continue;
      name.remove_suffix(member_suffix.size());
      const auto bytes = static_cast<std::int64_t>(std::min<zip_uint64_t>(entry.size, INT64_MAX));
      // Of two with one name, the later was added to take the other's place.
      const auto [place, is_new] = places.try_emplace(name, members_.size());
      if (is_new) members_.emplace_back();
      members_[place->second] = {std::string(name), entry.index, bytes};
    }
    if (members_.empty() && zip_get_num_entries(zip_.get(), 0) > 0) {
      fail<BadContents>("it is a ZIP archive without .npy files; save a spreadsheet as CSV");
    }
  }

  const std::vector<Member>& members() const { return members_; }

  std::string listing() const {
    constexpr std::size_t most = 12;
    std::vector<std::string> names;
    for (const Member& member : std::span(members_).first(std::min(members_.size(), most))) {
      names.push_back(printable(member.name));
    }
    return fmt::format("{} arrays ({}{})", members_.size(), fmt::join(names, ", "),
                       members_.size() > most ? ", ..." : "");
  }

  Archive read(std::span<const Member> wanted) const {
    check_total(wanted);
    Archive arrays;
    for (const Member& member : wanted) {
      try {
        arrays.emplace_back(member.name, read(member));
      } catch (const BadContents& error) {
        fail<BadContents>("array '{}': {}", printable(member.name), error.what());
      }
    }
    return arrays;
  }

 private:
  [[noreturn]] static void damaged(zip_error_t* error) {
    fail<BadContents>("it cannot be unpacked ({})", zip_error_strerror(error));
  }

  void check_total(std::span<const Member> wanted) const {
    std::int64_t bytes = 0;
    for (const Member& member : wanted) bytes = saturating_add(bytes, member.bytes);
    if (bytes - file_.bytes > max_inflation) {
      fail<BadContents>("it would unpack to {} bytes; the limit is {} GiB more than the file",
                        bytes, max_inflation >> 30);
    }
    if (!exec::Scope::current(Device::cpu())) runtime::require_host_memory(bytes);
  }

  Tensor read(const Member& member) const {
    const ZipMember stream(zip_fopen_index(zip_.get(), member.index, 0));
    if (!stream) damaged(zip_get_error(zip_.get()));
    const auto read_some = [&](std::span<char> bytes) {
      const auto count = zip_fread(stream.get(), bytes.data(), bytes.size());
      if (count < 0) damaged(zip_file_get_error(stream.get()));
      return static_cast<std::size_t>(count);
    };
    const auto read_all = [&](std::span<char> bytes) {
      if (read_some(bytes) < bytes.size()) fail<BadContents>("it is shorter than the archive says");
    };

    std::string start(std::min(member.bytes, max_npy_header_bytes), '\0');
    read_all(start);
    const NpyHeader header = parse_npy_header(start, member.bytes);
    std::string_view early = std::string_view(start).substr(header.data_offset);
    std::int64_t unreleased = 0;
    Tensor array = read_npy_data(header, [&](std::span<char> piece) {
      const auto copied = early.copy(piece.data(), piece.size());
      early.remove_prefix(copied);
      read_all(piece.subspan(copied));
      // Pages of the file that were read count as this process's memory.
      if (++unreleased % 8 == 0) exec::release_pages(file_, 0, file_.bytes);
    });
    // The checksum is compared at the end, which NumPy puts right after the data.
    char extra = 0;
    if (!early.empty() || read_some({&extra, 1}) > 0) {
      fail<BadContents>("it is longer than its header says");
    }
    return array;
  }

  const runtime::Buffer& file_;
  Zip zip_;
  std::vector<Member> members_;
};

}  // namespace

Archive read_npz(const runtime::Buffer& file) {
  const ArchiveReader reader(file);
  return reader.read(reader.members());
}

Tensor read_npz_member(const runtime::Buffer& file, const std::optional<std::string>& name) {
  const ArchiveReader reader(file);
  const auto& members = reader.members();
  if (members.empty()) fail<BadContents>("it holds no array");
  if (!name && members.size() > 1) fail<BadContents>("it holds {}; name one", reader.listing());
  const auto found = name ? std::ranges::find(members, *name, &Member::name) : members.begin();
  if (found == members.end()) {
    fail<BadContents>("it holds {}, but no '{}'", reader.listing(), printable(*name));
  }
  return reader.read({found, 1})[0].second;
}

}  // namespace tilery::io
