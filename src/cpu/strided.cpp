#include "cpu/strided.h"

#include <algorithm>
#include <cstdlib>

namespace tilery::cpu {
namespace {

using Values = std::vector<Symbol>;

/// x86 shuffles are cheap within blocks of this many bytes and dear across them.
constexpr int block_bytes = 16;
constexpr int word_bytes = 4;
/// Up to this step it is faster to load the gaps too and drop them.
constexpr std::int64_t max_window_step = 4;

class StridedAccess {
 public:
  StridedAccess(LlvmWriter& writer, const ir::AccessGroup& group, const Strided& place)
      : writer_(writer),
        group_(group),
        place_(place),
        members_(static_cast<int>(group.members.size())),
        block_(block_bytes / size_of(group.type)) {}

  Values load() {
    const auto distance = absolute(place_.step);
    Values values(members_);
    if (distance <= 1) {
      for (int i = 0; i < members_; ++i) {
        values[i] = place_.step == 0 ? writer_.load(at(offset(i)), group_.type, 1)
                                     : in_lane_order(load_run(offset(i) + lowest_lane()));
      }
      return values;
    }
    if (!is_in_blocks() && is_in_words()) return load_words();
    if (!is_in_blocks() && (distance <= max_window_step || is_interleaved())) return load_window();
    for (int i = 0; i < members_; i += is_in_blocks() ? block_ : 1) {
      if (is_in_blocks()) {
        const int first = std::min(i, members_ - block_);
        std::ranges::copy(load_blocks(first), values.begin() + first);
      } else {
        Values lanes;
        for (int lane = 0; lane < place_.lanes; ++lane) {
          lanes.push_back(writer_.load(at(offset(i), lane), group_.type, 1));
        }
        values[i] = writer_.join(lanes);
      }
    }
    return values;
  }

  void store(const Values& values, bool streaming) {
    const auto store_run = [&](std::int64_t first, const Symbol& run) {
      if (streaming && run.lanes * size_of(run.type) % block_bytes == 0) {
        writer_.store_streaming(at(first), run);
      } else {
        writer_.store(at(first), run);
      }
    };
    if (absolute(place_.step) <= 1) {
      for (int i = 0; i < members_; ++i) {
        store_run(offset(i) + lowest_lane(), in_lane_order(values[i]));
      }
    } else if (place_.step > 0 && is_interleaved() && !is_in_blocks()) {
      std::vector<int> picks(static_cast<std::size_t>(members_) * place_.lanes);
      for (int i = 0; i < std::ssize(picks); ++i)
        picks[i] = i % members_ * place_.lanes + i / members_;
      const Symbol all = writer_.join(values);
      store_run(0, writer_.shuffle(all, all, picks));
    } else if (is_in_blocks()) {
      for (int i = 0; i < members_; i += block_)
        store_blocks(values, std::min(i, members_ - block_));
    } else {
      for (int lane = 0; lane < place_.lanes; ++lane) {
        for (int i = 0; i < members_; ++i) {
          writer_.store(at(offset(i), lane), writer_.slice(values[i], lane, 1));
        }
      }
    }
  }

 private:
  std::int64_t offset(int member) const { return group_.members[member].offset; }
  std::int64_t lowest_lane() const { return min(place_.step, 0) * (place_.lanes - 1); }
  bool is_interleaved() const {
    return absolute(place_.step) == members_ && group_.is_dense(0, members_);
  }
  /// Whether each lane's members fill blocks, which a transposition then sorts by member.
  bool is_in_blocks() const {
    return members_ >= block_ && place_.lanes % block_ == 0 && group_.is_dense(0, members_);
  }

  /// Whether each lane's members are narrow integers that fill whole words.
  bool is_in_words() const {
    const int size = size_of(group_.type);
    return size < word_bytes && group_.type != Type::boolean && members_ > max_window_step &&
           members_ * size % word_bytes == 0 && is_interleaved();
  }

  std::string at(std::int64_t offset, int lane = 0) {
    Symbol elements = writer_.literal(offset);
    if (lane != 0) {
      if (step_.text.empty()) {
        step_ = is_interleaved() || place_.is_step_fixed ? writer_.literal(place_.step)
                                                         : writer_.lifted(place_.step);
      }
      const Symbol lanes = writer_.binary(Primitive::multiply, step_, writer_.literal(lane));
      elements = writer_.binary(Primitive::add, lanes, elements);
    }
    return writer_.advance(place_.pointer, group_.type, elements);
  }

  Symbol load_run(std::int64_t first) { return writer_.load(at(first), group_.type, place_.lanes); }

  Symbol in_lane_order(const Symbol& run) {
    return place_.step < 0 ? writer_.slice(run, place_.lanes - 1, place_.lanes, -1) : run;
  }

  /// Loads all from the lowest element to the highest, and picks.
  Values load_window() {
    const int lanes = place_.lanes;
    const auto step = static_cast<int>(place_.step);
    const auto length = static_cast<int>(offset(members_ - 1)) + std::abs(step) * (lanes - 1) + 1;
    const int whole = length - length % lanes;
    Symbol window = writer_.load(at(lowest_lane()), group_.type, whole);
    // The rest comes from a last run that overlaps the one before, rather than reading past the
    // end.
    Symbol rest = window;
    if (whole < length)
      rest = writer_.join(Values(whole / lanes, load_run(lowest_lane() + length - lanes)));
    Values values;
    for (int i = 0; i < members_; ++i) {
      std::vector<int> picks;
      for (int lane = 0; lane < lanes; ++lane) {
        const auto pick = static_cast<int>(offset(i) - lowest_lane()) + lane * step;
        picks.push_back(pick < whole ? pick : whole + pick - (length - lanes));
      }
      values.push_back(writer_.shuffle(window, rest, picks));
    }
    return values;
  }

  /// x86 picks bytes from many vectors one at a time, but words quickly.
  Values load_words() {
    const int size = size_of(group_.type);
    ir::AccessGroup words{group_.first, Type::u32, {}};
    for (int i = 0; i < members_ * size / word_bytes; ++i) words.members.push_back({i, 0});
    const Strided place{place_.pointer, place_.step * size / word_bytes, place_.lanes};
    Values values;
    for (const Symbol& word : load_strided(writer_, words, place)) {
      for (std::uint64_t byte = 0; byte < word_bytes; byte += size) {
        const Symbol bits = writer_.constant(Type::u32, 8 * byte);
        values.push_back(
            writer_.convert(group_.type, writer_.binary(Primitive::shift_right, word, bits)));
      }
    }
    return values;
  }

  /// Transposes each square that the rows' blocks form, by rounds of perfect shuffles.
  Values transpose(Values rows) {
    for (int round = 1; round < block_; round *= 2) {
      Values next;
      for (int row = 0; row < block_; ++row) {
        std::vector<int> picks;
        for (int lane = 0; lane < place_.lanes; ++lane) {
          const int source = lane / block_ * block_ + lane % block_ / 2 + row % 2 * block_ / 2;
          picks.push_back(source + lane % 2 * place_.lanes);
        }
        next.push_back(writer_.shuffle(rows[row / 2], rows[row / 2 + block_ / 2], picks));
      }
      rows = std::move(next);
    }
    return rows;
  }

  Values load_blocks(int first_member) {
    Values rows;
    for (int row = 0; row < block_; ++row) {
      Values blocks;
      for (int lane = row; lane < place_.lanes; lane += block_) {
        blocks.push_back(writer_.load(at(offset(first_member), lane), group_.type, block_));
      }
      rows.push_back(writer_.join(blocks));
    }
    return transpose(std::move(rows));
  }

  void store_blocks(const Values& values, int first_member) {
    const auto first = values.begin() + first_member;
    const Values rows = transpose({first, first + block_});
    for (int lane = 0; lane < place_.lanes; ++lane) {
      writer_.store(at(offset(first_member), lane),
                    writer_.slice(rows[lane % block_], lane / block_ * block_, block_));
    }
  }

  LlvmWriter& writer_;
  const ir::AccessGroup& group_;
  const Strided& place_;
  int members_;
  /// Elements in a block.
  int block_;
  Symbol step_;
};

}  // namespace

bool is_gathered(const ir::AccessGroup& group, Integer step) {
  const auto members = std::ssize(group.members);
  const bool can_shuffle =
      absolute(step) == members || members * size_of(group.type) >= block_bytes;
  return absolute(step) > max_window_step && !(can_shuffle && group.is_dense(0, members));
}

Values load_strided(LlvmWriter& writer, const ir::AccessGroup& group, const Strided& place) {
  return StridedAccess(writer, group, place).load();
}

void store_strided(LlvmWriter& writer, const ir::AccessGroup& group, const Strided& place,
                   const Values& values, bool streaming) {
  StridedAccess(writer, group, place).store(values, streaming);
}

}  // namespace tilery::cpu
