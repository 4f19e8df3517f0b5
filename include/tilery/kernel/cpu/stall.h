#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace tilery::kernel::detail {

/// Such as "0-3, 7", from rising numbers.
inline std::string as_ranges(const std::vector<int>& numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text.append(first == 0 ? "" : ", ").append(std::to_string(numbers[first]));
    if (last > first) text.append("-").append(std::to_string(numbers[last]));
  }
  return text;
}

/// A line for each distinct state, with the work-items that are in it.
inline std::string describe_stall(unsigned group, const std::vector<std::string>& states) {
  std::vector<std::pair<std::string, std::vector<int>>> parties;
  for (int item = 0; item < std::ssize(states); ++item) {
    auto party = std::find_if(parties.begin(), parties.end(),
                              [&](const auto& known) { return known.first == states[item]; });
    if (party == parties.end()) party = parties.insert(party, {states[item], {}});
    party->second.push_back(item);
  }
  std::string text = "launch_on_cpu: not all work-items of work-group " + std::to_string(group) +
                     " reach the same collective";
  for (const auto& [state, items] : parties) {
    text.append("\n  ").append(as_ranges(items)).append(": ").append(state);
  }
  return text;
}

}  // namespace tilery::kernel::detail
