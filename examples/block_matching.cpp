// Finds how each block of a picture has moved in the next frame, as a video encoder does: by the
// least sum of absolute differences over a range of shifts.
#include <iomanip>
#include <iostream>

#include "common.h"

using namespace example;

namespace {

constexpr int side = 512;
constexpr int block = 16;
constexpr int blocks = side / block;
constexpr int reach = 7;  // the longest shift, each way
constexpr int shifts = 2 * reach + 1;

/// At each pixel, a word of it and the next three in its row. So any shift finds its word ready.
ty::Tensor words_of(const ty::Tensor& pixels) {
  const auto fours = ty::astype(ty::sliding_window_view(pixels, {4}, 1), ty::uint32);
  ty::Tensor words = fours[{ellipsis, 0}];
  for (int i = 1; i < 4; ++i) words = words | (fours[{ellipsis, i}] << 8 * i);
  ty::eval(words);
  return words;
}

/// The best of the shifts for each block, numbered in rows. `before` has a margin of `reach`.
ty::Tensor match_blocks(const ty::Tensor& before, const ty::Tensor& now) {
  const ty::Slice every_block{{}, {}, block};
  const ty::Slice every_word{{}, {}, 4};
  const auto blocks_of = [&](const ty::Tensor& words) {
    return ty::sliding_window_view(words, {block, block - 3})[{ellipsis, every_word}];
  };
  // Both are [block row, block column, shift down, shift right, pixel row, word]; neither is
  // stored.
  const auto wanted = blocks_of(words_of(now))[{every_block, every_block, newaxis, newaxis}];
  const auto windows =
      ty::sliding_window_view(blocks_of(words_of(before)), {shifts, shifts}, {0, 1});
  const auto candidates = ty::moveaxis(windows[{every_block, every_block}], {-2, -1}, {2, 3});

  const auto costs = ty::sum(ty::packed::vsadu4(wanted, candidates), {.axes = {-2, -1}});
  return ty::argmin(ty::reshape(costs, {blocks, blocks, -1}), {.axes = -1});
}

ty::Tensor noise(int extent, double mean, double deviation, ty::Device device) {
  return ty::astype(mean + deviation * normal_noise({extent, extent}, device), ty::uint8);
}

}  // namespace

int main() {
  const auto device = gpu_or_else_cpu();
  const auto before = noise(side + 2 * reach, 128, 40, device);
  const auto view = [&](int down, int right) {
    return before[{ty::Slice{down, down + side}, ty::Slice{right, right + side}}];
  };
  // The left half of the picture moves one way and the right half another, under a noisy sensor.
  const auto columns = ty::arange(side, {.device = device});
  const auto moved = ty::where(columns < side / 2, view(2, 12), view(14, 5));
  const auto now = ty::packed::saturating_add(moved, noise(side, 8, 4, device));
  const auto truth =
      ty::where(columns[ty::Slice{{}, {}, block}] < side / 2, 2 * shifts + 12, 14 * shifts + 5);
  ty::eval(before, now);

  ty::Tensor found;
  const double time = milliseconds([&] {
    ty::eval(found = match_blocks(before, now));
    ty::synchronize(device);
  });

  const auto right = ty::sum(found == truth).item<int>();
  std::cout << std::fixed << std::setprecision(2) << ty::describe(device) << '\n'
            << "Tried " << shifts * shifts << " shifts for each of " << blocks * blocks
            << " blocks in " << time << " ms, and found the true one for " << right << ".\n";
  return right == blocks * blocks ? 0 : 1;
}
