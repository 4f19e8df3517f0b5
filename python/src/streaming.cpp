#include "tilery/streaming.h"

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

struct Scope {
  /// Held here, so that its count of references changes only under the GIL.
  nb::object progress;
  std::optional<Streaming> streaming{};
};

/// The capsule owns nothing, since a scope may end only on its thread and in its turn.
nb::capsule begin_streaming(nb::handle memory_limit, MaybeDevice device, nb::handle scratch_folder,
                            nb::handle progress) {
  auto scope = std::make_unique<Scope>(nb::borrow(progress));
  StreamingOptions options{.device = device.value_or(Device::cpu()),
                           .scratch_folder = unless_none<std::string, to_path>(scratch_folder)};
  if (nb::isinstance<nb::str>(memory_limit)) {
    options.memory_limit = parse_byte_size(nb::cast<std::string>(memory_limit));
  } else if (!memory_limit.is_none()) {
    options.memory_limit = to_integer(memory_limit);
  }
  if (!progress.is_none()) {
    options.progress = [progress](double done) {
      const nb::gil_scoped_acquire gil;
      progress(done);
    };
  }
  scope->streaming.emplace(std::move(options));
  return {scope.release()};
}

}  // namespace

void bind_streaming(nb::module_& module) {
  module.def("_begin_streaming", begin_streaming, "memory_limit"_a.none(), "device"_a.none(),
             "scratch_folder"_a.none(), "progress"_a.none(),
             nb::sig("def _begin_streaming(memory_limit: object, device: Device | str | None, "
                     "scratch_folder: Path | None, progress: object) -> object"));
  module.def("_end_streaming", [](nb::handle scope) {
    delete static_cast<Scope*>(nb::cast<nb::capsule>(scope).data());
  });
}

}  // namespace tilery::python
