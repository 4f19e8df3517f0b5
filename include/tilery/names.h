#pragma once

#include <optional>
#include <string_view>

#include "tilery/device.h"
#include "tilery/linalg.h"
#include "tilery/views.h"

// Choices by the names that Python and the command line give them. Other text gives nothing.
namespace tilery {

/// "cpu", "cuda" or "cuda:1".
TILERY_API std::optional<Device> device_from_name(std::string_view name);

/// "constant", "edge", "reflect" or "wrap".
TILERY_API std::optional<PadMode> pad_mode_from_name(std::string_view name);

namespace linalg {

/// "L" or "U".
TILERY_API std::optional<Triangle> triangle_from_name(std::string_view name);

/// "automatic" (or "auto" for short) or "jacobi".
TILERY_API std::optional<EighMethod> method_from_name(std::string_view name);

}  // namespace linalg
}  // namespace tilery
