#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "runtime/fork.h"

namespace tilery::runtime {

/// Holds the `capacity` values that were last found or inserted. Any thread may call it.
template <class Key, class T>
class Recent {
 public:
  using Pointer = std::shared_ptr<const T>;

  explicit Recent(std::size_t capacity) : capacity_(capacity) {}

  /// Null if it is not held.
  Pointer find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
  }

  void insert(Key key, Pointer value) {
    // Declared before the lock, so that it is destroyed outside it.
    Pointer evicted;
    const std::lock_guard lock(mutex_);
    if (by_key_.contains(key)) return;
    entries_.emplace_front(std::move(key), std::move(value));
    by_key_.emplace(entries_.front().first, entries_.begin());
    if (entries_.size() <= capacity_) return;
    evicted = std::move(entries_.back().second);
    by_key_.erase(entries_.back().first);
    entries_.pop_back();
  }

 private:
  using Entries = std::list<std::pair<Key, Pointer>>;

  std::size_t capacity_;
  Mutex mutex_;
  /// The last used first.
  Entries entries_;
  std::map<std::reference_wrapper<const Key>, typename Entries::iterator, std::less<Key>> by_key_;
};

}  // namespace tilery::runtime
