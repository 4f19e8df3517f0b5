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
    return find(key, [](const Pointer&) { return true; });
  }

  /// The newest value under `key` that `suits`, which is asked under a lock.
  template <class Predicate>
  Pointer find(const Key& key, const Predicate& suits) {
    const std::lock_guard lock(mutex_);
    for (auto at = by_key_.lower_bound(key); at != by_key_.end() && !(key < at->first.get());
         ++at) {
      if (!suits(at->second->value)) continue;
      entries_.splice(entries_.begin(), entries_, at->second);
      return at->second->value;
    }
    return nullptr;
  }

  /// Others under the same key stay.
  void insert(Key key, Pointer value) {
    // Declared before the lock, so that it is destroyed outside it.
    Pointer evicted;
    const std::lock_guard lock(mutex_);
    Entry& entry = entries_.emplace_front(Entry{std::move(key), std::move(value)});
    entry.place = by_key_.emplace_hint(by_key_.lower_bound(entry.key), entry.key, entries_.begin());
    if (entries_.size() <= capacity_) return;
    evicted = std::move(entries_.back().value);
    by_key_.erase(entries_.back().place);
    entries_.pop_back();
  }

 private:
  struct Entry;
  using Entries = std::list<Entry>;
  using Index =
      std::multimap<std::reference_wrapper<const Key>, typename Entries::iterator, std::less<Key>>;
  struct Entry {
    Key key;
    Pointer value;
    typename Index::iterator place{};
  };

  std::size_t capacity_;
  Mutex mutex_;
  /// The last used first.
  Entries entries_;
  Index by_key_;
};

}  // namespace tilery::runtime
