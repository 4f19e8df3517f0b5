#include "ir/access_group.h"

#include <algorithm>
#include <numeric>

namespace tilery::ir {
namespace {

constexpr std::int64_t max_gap = 3;

std::vector<AccessGroup> group(const Kernel& kernel, std::vector<Store> accesses) {
  // The stable order by first appearance keeps buffer numbers and offsets out of generated code.
  std::vector<std::vector<Store>> families;
  for (Store& access : accesses) {
    const auto family = std::ranges::find_if(families, [&](const std::vector<Store>& members) {
      const Access& other = members[0].access;
      return other.buffer == access.access.buffer && other.guards == access.access.guards &&
             other.address.without_constant() == access.access.address.without_constant();
    });
    (family == families.end() ? families.emplace_back() : *family).push_back(std::move(access));
  }
  std::vector<AccessGroup> groups;
  for (auto& family : families) {
    const auto constant = [](const Store& member) { return member.access.address.constant(); };
    std::ranges::sort(family, {}, constant);
    for (std::size_t i = 0; i < family.size(); ++i) {
      if (i == 0 || constant(family[i]) - constant(family[i - 1]) > max_gap + 1) {
        groups.push_back({family[i].access, kernel.values[family[i].value].type, {}});
      }
      groups.back().members.push_back(
          {constant(family[i]) - groups.back().first.address.constant(), family[i].value});
    }
  }
  return groups;
}

}  // namespace

std::vector<ValueId> AccessGroup::values() const {
  std::vector<ValueId> ids;
  ids.reserve(members.size());
  for (const Member& member : members) ids.push_back(member.value);
  return ids;
}

bool AccessGroup::is_dense(std::size_t start, std::size_t count) const {
  return start + count <= members.size() &&
         members[start + count - 1].offset - members[start].offset ==
             static_cast<std::int64_t>(count) - 1;
}

std::vector<AccessGroup> load_groups(const Kernel& kernel, const std::vector<ValueId>& values) {
  std::vector<Store> loads;
  for (const ValueId id : values) {
    const Value& value = kernel.values[id];
    if (value.kind == Value::Kind::load) loads.push_back({value.access, id});
  }
  return group(kernel, std::move(loads));
}

std::vector<AccessGroup> load_groups(const Kernel& kernel) {
  std::vector<ValueId> all(kernel.values.size());
  std::iota(all.begin(), all.end(), 0);
  return load_groups(kernel, all);
}

std::vector<AccessGroup> store_groups(const Kernel& kernel) {
  std::vector<Store> stores = kernel.stores;
  std::erase_if(stores, [](const Store& store) { return store.is_report; });
  return group(kernel, std::move(stores));
}

}  // namespace tilery::ir
