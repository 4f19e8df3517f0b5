#include "functions.h"
#include "padding.h"
#include "tilery/convolution.h"

namespace tilery::cli {
namespace {

WindowOptions window_options(const Arguments& a) {
  WindowOptions options{.mode = pad_mode(a)};
  if (a.has("stride")) options.stride = a.integers("stride");
  if (a.has("dilation")) options.dilation = a.integers("dilation");
  if (a.has("constant_values")) options.value = a.scalar("constant_values");
  if (a.has("axis")) options.axes = a.axes("axis");
  if (!a.has("padding")) return options;
  const auto* name = std::get_if<std::string>(&a.value("padding"));
  if (!name) {
    options.padding = pad_widths(a, "padding");
  } else if (const auto known = padding_from_name(*name)) {
    options.padding = *known;
  } else {
    a.reject("padding", "expected 'valid', 'same', 'full' or widths, not '" + *name + "'");
  }
  return options;
}

Function with_kernel(Tensor (*slide)(const Tensor&, const Tensor&, const WindowOptions&)) {
  return {"x kernel * stride? dilation? padding? mode? constant_values? axis?",
          [slide](const Arguments& a) {
            return slide(a.tensor("x"), a.tensor("kernel"), window_options(a));
          }};
}

Function with_window(Tensor (*slide)(const Tensor&, const Shape&, const WindowOptions&)) {
  return {"x window * stride? dilation? padding? mode? constant_values? axis?",
          [slide](const Arguments& a) {
            return slide(a.tensor("x"), a.integers("window"), window_options(a));
          }};
}

Value call_conv(const Arguments& a) {
  return conv(a.tensor("x"), a.tensor("weights"), window_options(a), a.integer("groups", 1));
}

Value call_inflate(const Arguments& a) { return inflate(a.tensor("x"), a.integers("strides")); }

}  // namespace

FunctionTable convolution_functions() {
  return {
      {"correlate", with_kernel(correlate)},
      {"convolve", with_kernel(convolve)},
      {"conv",
       {"x weights * stride? dilation? padding? mode? constant_values? groups?", call_conv}},
      {"extract_patches", with_window(extract_patches)},
      {"max_pool", with_window(max_pool)},
      {"min_pool", with_window(min_pool)},
      {"sum_pool", with_window(sum_pool)},
      {"avg_pool", with_window(avg_pool)},
      {"inflate", {"x strides", call_inflate}},
  };
}

}  // namespace tilery::cli
