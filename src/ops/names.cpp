#include "tilery/names.h"

#include <charconv>

namespace tilery {

std::optional<Device> device_from_name(std::string_view name) {
  if (name == "cpu") return Device::cpu();
  if (name == "cuda") return Device::cuda();
  constexpr std::string_view prefix = "cuda:";
  if (!name.starts_with(prefix)) return std::nullopt;
  int index = 0;
  const char* last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + prefix.size(), last, index);
  if (error != std::errc{} || end != last || index < 0) return std::nullopt;
  return Device::cuda(index);
}

std::optional<PadMode> pad_mode_from_name(std::string_view name) {
  if (name == "constant") return PadMode::constant;
  if (name == "edge") return PadMode::edge;
  if (name == "reflect") return PadMode::reflect;
  if (name == "wrap") return PadMode::wrap;
  return std::nullopt;
}

std::optional<linalg::Triangle> linalg::triangle_from_name(std::string_view name) {
  if (name == "L") return Triangle::lower;
  if (name == "U") return Triangle::upper;
  return std::nullopt;
}

std::optional<linalg::EighMethod> linalg::method_from_name(std::string_view name) {
  if (name == "automatic" || name == "auto") return EighMethod::automatic;
  if (name == "jacobi") return EighMethod::jacobi;
  return std::nullopt;
}

}  // namespace tilery
