#include "cuda/nvrtc.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/fail.h"
#include "cuda/driver.h"
#include "cuda/toolkit.h"
#include "runtime/fork.h"
#include "runtime/library.h"

namespace tilery::cuda {
namespace {

struct Header {
  const char* name;
  const char* text;
};

constexpr Header headers[] = {
#include "embedded_headers.inc"
};

using Program = struct OpaqueProgram*;

/// The functions that return an int give 0 on success.
struct Nvrtc {
  runtime::Library library;

  const char* (*error_text)(int) = library.find("nvrtcGetErrorString");
  int (*version)(int*, int*) = library.find("nvrtcVersion");
  int (*architecture_count)(int*) = library.find("nvrtcGetNumSupportedArchs");
  int (*architectures)(int*) = library.find("nvrtcGetSupportedArchs");
  int (*create)(Program*, const char*, const char*, int, const char* const*,
                const char* const*) = library.find("nvrtcCreateProgram");
  int (*destroy)(Program*) = library.find("nvrtcDestroyProgram");
  int (*compile)(Program, int, const char* const*) = library.find("nvrtcCompileProgram");
  int (*log_size)(Program, std::size_t*) = library.find("nvrtcGetProgramLogSize");
  int (*log)(Program, char*) = library.find("nvrtcGetProgramLog");
  int (*cubin_size)(Program, std::size_t*) = library.find("nvrtcGetCUBINSize");
  int (*cubin)(Program, char*) = library.find("nvrtcGetCUBIN");
  int (*ptx_size)(Program, std::size_t*) = library.find("nvrtcGetPTXSize");
  int (*ptx)(Program, char*) = library.find("nvrtcGetPTX");

  int major = 0;
  int minor = 0;

  explicit Nvrtc(const std::string& path)
      : library({path},
                "GPU kernels cannot be compiled: NVRTC 12 or 13, a part of the CUDA toolkit, is "
                "not on the library path, in CUDA_HOME or in /usr/local/cuda; in Python, install "
                "tilery[cuda12] or tilery[cuda13]") {
    check(version(&major, &minor));
    load_builtins();
  }

  void check(int result) const {
    if (result != 0) fail<DeviceError>("NVRTC failed: {}", error_text(result));
  }

  /// `architecture` if it is known, or else the first of the latest generation before it, whose PTX
  /// the driver translates. 0 if there is none.
  int target_for(int architecture) const {
    int count = 0;
    check(architecture_count(&count));
    std::vector<int> known(count);
    check(architectures(known.data()));
    int target = 0;
    for (const int each : known) {
      if (each == architecture) return each;
      if (each < architecture && each % 10 == 0) target = std::max(target, each);
    }
    return target;
  }

  std::string read(Program program, decltype(log_size) size_of, decltype(log) copy) const {
    std::size_t size = 0;
    check(size_of(program, &size));
    std::string bytes(size, '\0');
    check(copy(program, bytes.data()));
    return bytes;
  }

  /// NVRTC loads this library by bare name, which fails off the library path unless it is loaded
  /// already. If it is not beside NVRTC either, the first compilation's log says so.
  void load_builtins() const {
    Dl_info own{};
    dladdr(reinterpret_cast<void*>(version), &own);
    const auto name = fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
    dlopen(std::filesystem::path(own.dli_fname).replace_filename(name).c_str(), RTLD_NOW);
  }
};

struct Compiler {
  Nvrtc api;
  int target;
};

/// The first NVRTC that knows the architecture, or else the one that comes closest.
Compiler choose_compiler(int architecture) {
  const int latest = driver_version();
  std::optional<Compiler> best;
  std::exception_ptr first_failure;
  for (const std::string& path : toolkit_paths({"libnvrtc.so.13", "libnvrtc.so.12"}, latest)) {
    try {
      const Nvrtc api(path);
      // A driver runs nothing of a later major version, though NVRTC still compiles without it.
      if (best && latest > 0 && api.major > latest / 1000) break;
      const int target = api.target_for(architecture);
      if (target == architecture) return {api, target};
      if (!best || target > best->target) best = {api, target};
    } catch (const DeviceError&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (!best) std::rethrow_exception(first_failure);
  if (best->target == 0) {
    fail<DeviceError>(
        "GPU kernels cannot be compiled: sm_{} is too old for NVRTC {}.{}; NVRTC 12, in Python "
        "tilery[cuda12], goes back to sm_50",
        architecture, best->api.major, best->api.minor);
  }
  return *best;
}

const Compiler& compiler_for(int architecture) {
  static constinit runtime::Mutex mutex;
  const std::lock_guard lock(mutex);
  static auto* const chosen = new std::map<int, Compiler>;
  if (!chosen->contains(architecture)) chosen->emplace(architecture, choose_compiler(architecture));
  return chosen->at(architecture);
}

std::vector<std::string> options_for(int architecture) {
  const auto& [api, target] = compiler_for(architecture);
  std::vector<std::string> options{
      fmt::format("--gpu-architecture={}_{}", target == architecture ? "sm" : "compute", target),
      "--std=c++20", "--fmad=false", "-default-device"};
  // The first skips declarations that kernels do not use. The second keeps NVRTC from starting the
  // driver for a disk cache of its own.
  if (api.major >= 13) options.insert(options.end(), {"--minimal", "--no-cache"});
  return options;
}

}  // namespace

std::string compile_to_cubin(const std::string& source, int architecture) {
  const runtime::ForkGuard compilers_have_locks;
  const auto& [api, target] = compiler_for(architecture);
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  Program program = nullptr;
  api.check(api.create(&program, source.c_str(), "kernel.cu", static_cast<int>(names.size()),
                       texts.data(), names.data()));
  const std::unique_ptr<Program, decltype(api.destroy)> owner(&program, api.destroy);

  const std::vector<std::string> options = options_for(architecture);
  std::vector<const char*> words;
  for (const std::string& option : options) words.push_back(option.c_str());
  if (const int result = api.compile(program, static_cast<int>(words.size()), words.data())) {
    throw CompileError(fmt::format("NVRTC {}.{} cannot compile a kernel for sm_{} ({})", api.major,
                                   api.minor, architecture, api.error_text(result)),
                       api.read(program, api.log_size, api.log).c_str(), architecture);
  }
  return target == architecture ? api.read(program, api.cubin_size, api.cubin)
                                : api.read(program, api.ptx_size, api.ptx);
}

std::string compiler_identity(int architecture) {
  const Nvrtc& api = compiler_for(architecture).api;
  std::string identity = fmt::format("NVRTC {}.{} {}", api.major, api.minor,
                                     fmt::join(options_for(architecture), " "));
  for (const Header& header : headers) identity.append(header.name).append(header.text);
  return identity;
}

bool has_compiler() {
  try {
    constexpr int known_to_all = 80;
    compiler_for(known_to_all);
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

}  // namespace tilery::cuda
