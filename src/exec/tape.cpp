#include "exec/tape.h"

#include <algorithm>
#include <ranges>

namespace tilery::exec::tape {
namespace {

using graph::NodePtr;

constexpr std::size_t min_size_to_tidy = 256;
/// Older views are not looked for, so that a write takes no time in proportion to the tape.
constexpr std::size_t max_views_searched = 512;

constinit thread_local int times_off = 0;

bool is_on() { return times_off == 0; }

struct Note {
  std::weak_ptr<graph::Node> node;
  /// 0 for a view of memory.
  std::uint64_t serial;
};

bool is_pending(const NodePtr& node) {
  return node && node->peek([](const graph::Definition& how) { return !how.inputs.empty(); });
}

struct Tape : Immovable {
  std::vector<Note> notes;
  std::size_t size_to_tidy = min_size_to_tidy;

  // Destructors that come later may still make tensors.
  ~Tape() { ++times_off; }

  void tidy() {
    // The last holder of a node may run the user's code, which may add to the tape.
    const Off meanwhile;
    std::erase_if(notes, [](const Note& note) {
      return note.serial == 0 ? note.node.expired() : !is_pending(note.node.lock());
    });
    size_to_tidy = min_size_to_tidy + 2 * notes.size();
  }
};

thread_local Tape own_tape;

}  // namespace

bool add(const NodePtr& node) {
  if (!is_on()) return false;
  Tape& tape = own_tape;
  auto& notes = tape.notes;
  while (!notes.empty() && notes.back().node.expired()) notes.pop_back();
  if (notes.size() >= tape.size_to_tidy) tape.tidy();
  notes.push_back({node, node->serial});
  return true;
}

std::vector<NodePtr> pending_since(std::uint64_t serial) {
  std::vector<NodePtr> nodes;
  if (!is_on()) return nodes;
  const Off meanwhile;
  for (const Note& note : own_tape.notes | std::views::reverse) {
    if (note.serial == 0) continue;
    if (note.serial < serial) break;
    if (NodePtr node = note.node.lock(); is_pending(node)) nodes.push_back(std::move(node));
  }
  std::ranges::reverse(nodes);
  return nodes;
}

std::vector<NodePtr> recent_views_of(const runtime::Buffer& buffer, std::size_t count) {
  std::vector<NodePtr> views;
  if (!is_on()) return views;
  const Off meanwhile;
  const auto is_view = [&](const graph::Definition& how) {
    return how.as<graph::Stored>() != nullptr && how.as<graph::Stored>()->buffer.get() == &buffer;
  };
  for (const Note& note :
       own_tape.notes | std::views::reverse | std::views::take(max_views_searched)) {
    if (views.size() == count) break;
    if (NodePtr node = note.node.lock(); node && node->peek(is_view))
      views.push_back(std::move(node));
  }
  return views;
}

Off::Off() { ++times_off; }
Off::~Off() { --times_off; }

}  // namespace tilery::exec::tape
