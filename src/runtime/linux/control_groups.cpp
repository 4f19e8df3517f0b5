#include "runtime/linux/control_groups.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

#include "core/checked.h"

namespace tilery::runtime {
namespace {

using Folder = std::filesystem::path;

bool lists(const std::string& with_commas, std::string_view name) {
  return ("," + with_commas + ",").find("," + std::string(name) + ",") != std::string::npos;
}

/// The table of mounts writes a space or a backslash as a backslash and three octal digits.
Folder unescaped(std::string text) {
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos; ++at) {
    text.replace(at, 4, 1, static_cast<char>(std::stoi(text.substr(at + 1, 3), nullptr, 8)));
  }
  return text;
}

struct Membership {
  Folder group;
  bool is_version_1 = false;
};

/// Lines are "id:controllers:group". Version 2 names none, and has those that version 1 leaves.
std::optional<Membership> membership(std::string_view controller, const Folder& root) {
  std::optional<Membership> found;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);) {
    if (lists(controllers, controller)) return Membership{group, true};
    if (controllers.empty()) found = Membership{group, false};
  }
  return found;
}

}  // namespace

std::vector<Folder> control_groups(std::string_view controller, const Folder& root) {
  const auto member = membership(controller, root);
  if (!member) return {};
  std::vector<Folder> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::string other, top_group, place, type, options;
    std::istringstream fields(line);
    fields >> other >> other >> other >> top_group >> place;
    while (fields >> other && other != "-") continue;
    fields >> type >> other >> options;
    if (member->is_version_1 ? type != "cgroup" || !lists(options, controller)
                             : type != "cgroup2") {
      continue;
    }
    // A container mounts its own group, and not the whole tree.
    const Folder below = member->group.lexically_relative(unescaped(top_group));
    if (below.empty() || *below.begin() == "..") continue;
    folders.push_back(root / unescaped(place).relative_path());
    for (const Folder& name : below) {
      if (name != ".") folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

std::optional<std::int64_t> read_limit(const Folder& file) {
  std::int64_t limit = 0;
  if (std::ifstream(file) >> limit && limit >= 0) return limit;
  return std::nullopt;
}

std::optional<std::int64_t> cpu_quota(const Folder& root) {
  std::optional<std::int64_t> least;
  for (const Folder& group : control_groups("cpu", root)) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
      quota = read_limit(group / "cpu.cfs_quota_us").value_or(0);
      period = read_limit(group / "cpu.cfs_period_us").value_or(0);
    }
    if (quota > 0 && period > 0)
      least = std::min(least.value_or(INT64_MAX), ceil_div(quota, period));
  }
  return least;
}

}  // namespace tilery::runtime
