// Finds the bounding box and the count of the bright pixels in each frame, in one pass.
#include <tilery/tilery.h>

#include <iostream>

namespace ty = tilery;

int main(int argc, char** argv) {
  const auto device = ty::device_from_name(argc > 1 ? argv[1] : "cpu").value();
  constexpr int height = 479;
  constexpr int width = 641;

  // A disc of radius 20 that moves from frame to frame.
  const auto y = ty::expand_dims(ty::arange(height, {ty::int32, device}), 1);
  const auto x = ty::arange(width, {ty::int32, device});
  const auto time = ty::reshape(ty::arange(3, {ty::int32, device}), {-1, 1, 1});
  const auto is_bright =
      ty::square(y - (100 + 50 * time)) + ty::square(x - (200 + 70 * time)) <= 400;

  const ty::Reducer box{
      .identity = {height, width, -1, -1, 0},
      .lift =
          [](const ty::Fields& pixel, const ty::Tensor& /*index*/) {
            const auto& bright = pixel[0];
            return ty::Tuple{ty::where(bright, pixel[1], height),
                             ty::where(bright, pixel[2], width), ty::where(bright, pixel[1], -1),
                             ty::where(bright, pixel[2], -1), ty::astype(bright, ty::int32)};
          },
      .merge =
          [](const ty::Fields& a, const ty::Fields& b) {
            return ty::Tuple{ty::minimum(a[0], b[0]), ty::minimum(a[1], b[1]),
                             ty::maximum(a[2], b[2]), ty::maximum(a[3], b[3]), a[4] + b[4]};
          }};

  const auto boxes = ty::stack(ty::reduce({is_bright, y, x}, box, {.axes = {1, 2}}), 1);
  std::cout << "top, left, bottom, right, pixels:\n" << boxes << '\n';
}
