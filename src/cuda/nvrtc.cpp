#include "cuda/nvrtc.h"

#include <fmt/format.h>

#include <filesystem>
#include <memory>
#include <vector>

#include "core/fail.h"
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
  runtime::Library library{
      toolkit_paths({"libnvrtc.so.13", "libnvrtc.so.12"}),
      "GPU kernels cannot be compiled: NVRTC 12 or 13, a part of the CUDA toolkit, is "
      "not on the library path, in CUDA_HOME or in /usr/local/cuda; in Python, install "
      "tilery[cuda12] or tilery[cuda13]"};

  const char* (*error_text)(int) = library.find("nvrtcGetErrorString");
  int (*version)(int*, int*) = library.find("nvrtcVersion");
  int (*create)(Program*, const char*, const char*, int, const char* const*,
                const char* const*) = library.find("nvrtcCreateProgram");
  int (*destroy)(Program*) = library.find("nvrtcDestroyProgram");
  int (*compile)(Program, int, const char* const*) = library.find("nvrtcCompileProgram");
  int (*log_size)(Program, std::size_t*) = library.find("nvrtcGetProgramLogSize");
  int (*log)(Program, char*) = library.find("nvrtcGetProgramLog");
  int (*cubin_size)(Program, std::size_t*) = library.find("nvrtcGetCUBINSize");
  int (*cubin)(Program, char*) = library.find("nvrtcGetCUBIN");

  int major = 0;
  int minor = 0;

  Nvrtc() {
    check(version(&major, &minor));
    load_builtins();
  }

  void check(int result) const {
    if (result != 0) fail<DeviceError>("NVRTC failed: {}", error_text(result));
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

const Nvrtc& nvrtc() {
  const runtime::ForkGuard while_initialising;
  static const Nvrtc loaded;
  return loaded;
}

std::vector<std::string> options_for(int architecture) {
  std::vector<std::string> options{fmt::format("--gpu-architecture=sm_{}", architecture),
                                   "--std=c++20", "--fmad=false", "-default-device"};
  // The first skips declarations that kernels do not use. The second keeps NVRTC from starting the
  // driver for a disk cache of its own.
  if (nvrtc().major >= 13) options.insert(options.end(), {"--minimal", "--no-cache"});
  return options;
}

}  // namespace

std::string compile_to_cubin(const std::string& source, int architecture) {
  const runtime::ForkGuard compilers_have_locks;
  const Nvrtc& api = nvrtc();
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
  return api.read(program, api.cubin_size, api.cubin);
}

std::string compiler_identity(int architecture) {
  std::string identity = fmt::format("NVRTC {}.{} {}", nvrtc().major, nvrtc().minor,
                                     fmt::join(options_for(architecture), " "));
  for (const Header& header : headers) identity.append(header.name).append(header.text);
  return identity;
}

bool has_compiler() {
  try {
    nvrtc();
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

}  // namespace tilery::cuda
