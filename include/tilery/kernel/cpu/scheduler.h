#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <numeric>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "tilery/kernel/cpu/fibre.h"
#include "tilery/kernel/cpu/primitives.h"
#include "tilery/kernel/cpu/stall.h"

namespace tilery::kernel::detail {

/// Runs work-groups on the calling thread, one after another. Each warp runs all the way to the
/// next barrier before another starts, and so does each lane to its next meeting: the order in
/// which a missing barrier does the most harm.
class Scheduler {
 public:
  Scheduler(unsigned groups, unsigned group_size, std::size_t stack_bytes,
            const std::function<void()>& kernel)
      : warps_((group_size - 1) / warp_size + 1) {
    for (unsigned index = 0; index < group_size; ++index) {
      Item& item = items_.emplace_back(*this, index, stack_bytes, kernel);
      item.group_size = group_size;
      item.groups = groups;
    }
  }

  void run(unsigned group, std::optional<std::uint64_t> seed) {
    ++groups_started;
    random_.reset();
    if (seed) random_.emplace(*seed * 0x9e3779b97f4a7c15 + group);
    std::iota(warps_.begin(), warps_.end(), 0);
    for (Item& item : items_) item.group = group;
    do {
      any_flag_ = std::exchange(next_any_flag_, false);
      shuffle_order(warps_);
      for (const unsigned warp : warps_) run_warp(warp);
      const Item& first = items_.front();
      const auto is_with_first = [&](const Item& item) { return item.is_with(first); };
      if (first.state == State::meeting_lanes || !std::ranges::all_of(items_, is_with_first)) {
        report_stall();
      }
    } while (items_.front().state != State::returned);
  }

 private:
  enum class State { running, meeting_lanes, meeting_group, returned };

  struct Item final : WorkItem {
    Item(Scheduler& owner, unsigned number, std::size_t stack_bytes,
         const std::function<void()>& kernel)
        : scheduler(owner), fibre(stack_bytes, number, [this, &kernel] {
            kernel();
            pause(State::returned);
          }) {
      index = number;
    }

    bool meet_group(bool flag) override {
      scheduler.next_any_flag_ |= flag;
      pause(State::meeting_group);
      return scheduler.any_flag_;
    }

    void meet_lanes(unsigned lanes, const void* value, Receiver& its_receiver) override {
      mask = lanes;
      sent = value;
      receiver = &its_receiver;
      pause(State::meeting_lanes);
    }

    void require_group_size(int size) const override {
      if (size == static_cast<int>(group_size)) return;
      throw CollectiveError(std::string(call) + ": WorkGroupOf<" + std::to_string(size) +
                            "> in a work-group of " + std::to_string(group_size) + place());
    }

    void pause(State reason) {
      state = reason;
      fibre.yield();
    }

    bool is_with(const Item& other) const {
      if (state != other.state) return false;
      const auto same = [](const char* a, const char* b) { return a == b || !std::strcmp(a, b); };
      return state == State::returned ||
             (site.line == other.site.line && same(site.file, other.site.file) &&
              same(call, other.call) && (state != State::meeting_lanes || mask == other.mask));
    }

    std::string place() const {
      return std::string(" at ") + site.file + ":" + std::to_string(site.line);
    }

    std::string describe() const {
      if (state == State::returned) return "returned from the kernel";
      const std::string text = std::string("waiting in ") + call + place();
      if (state == State::meeting_group) return text;
      const unsigned first = index / warp_size * warp_size + std::countr_zero(mask);
      return text + " for " + std::to_string(first) + "-" +
             std::to_string(first + std::popcount(mask) - 1);
    }

    Scheduler& scheduler;
    State state = State::returned;
    unsigned mask = 0;
    const void* sent = nullptr;
    Receiver* receiver = nullptr;
    Fibre fibre;
  };

  void shuffle_order(std::vector<unsigned>& numbers) {
    if (random_) std::shuffle(numbers.begin(), numbers.end(), *random_);
  }

  void run_warp(unsigned warp) {
    const unsigned first = warp * warp_size;
    const auto count = std::min<unsigned>(warp_size, items_.size() - first);
    Item* lanes[warp_size] = {};
    for (unsigned lane = 0; lane < count; ++lane) lanes[lane] = &items_[first + lane];
    ready_.resize(count);
    std::iota(ready_.begin(), ready_.end(), 0);
    while (!ready_.empty()) {
      shuffle_order(ready_);
      for (const unsigned lane : ready_) {
        running_item = lanes[lane];
        lanes[lane]->fibre.resume();
      }
      ready_.clear();
      for (unsigned lane = 0; lane < count; ++lane) release_if_met(lanes, lane);
    }
  }

  /// If `first` leads a meeting at which all have arrived, hands over their values.
  void release_if_met(Item* const* lanes, unsigned first) {
    const Item& leader = *lanes[first];
    if (leader.state != State::meeting_lanes) return;
    if (std::countr_zero(leader.mask) != static_cast<int>(first)) return;
    const unsigned last = first + std::popcount(leader.mask);
    const void* sent[warp_size] = {};
    for (unsigned lane = first; lane < last; ++lane) {
      if (lanes[lane] == nullptr || !lanes[lane]->is_with(leader)) return;
      sent[lane] = lanes[lane]->sent;
    }
    for (unsigned lane = first; lane < last; ++lane) {
      lanes[lane]->receiver->receive(sent);
      lanes[lane]->state = State::running;
      ready_.push_back(lane);
    }
  }

  [[noreturn]] void report_stall() const {
    std::vector<std::string> states;
    for (const Item& item : items_) states.push_back(item.describe());
    throw CollectiveError(describe_stall(items_.front().group, states));
  }

  std::vector<unsigned> warps_;
  std::vector<unsigned> ready_;
  std::optional<std::mt19937_64> random_;
  bool any_flag_ = false;
  bool next_any_flag_ = false;
  std::deque<Item> items_;
};

}  // namespace tilery::kernel::detail
