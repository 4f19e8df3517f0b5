// Standardises the columns of a table, and prints the likeliest class of each row.
#include <tilery/tilery.h>

#include <iostream>

namespace ty = tilery;

int main() {
  const auto x = ty::asarray<float>({1, 9, 4, 2, 3, 8, 7, 5, 6, 3, 8, 1}, {4, 3});
  const auto z = (x - ty::mean(x, {.axes = 0})) / ty::stddev(x, {.axes = 0});
  const auto weights = ty::exp(z - ty::max(z, {.axes = 1, .keepdims = true}));
  const auto softmax = weights / ty::sum(weights, {.axes = 1, .keepdims = true});
  std::cout << ty::argmax(softmax, {.axes = 1}) << '\n';
}
