// An NVRTC of version MAJOR.0, whose output only says who made it, and for what.
#include <algorithm>
#include <array>
#include <cstring>
#include <string>

namespace {

#if MAJOR == 12
constexpr std::array known{50, 60, 70, 75, 80, 86, 89, 90};
#else
constexpr std::array known{75, 80, 86, 89, 90, 100, 103, 110, 120, 121};
#endif

constexpr int invalid_option = 5;

struct Program {
  std::string cubin;
  std::string ptx;
};

int size_of(const std::string& text, std::size_t* out) {
  *out = text.size() + 1;
  return 0;
}

int copy(const std::string& text, char* out) {
  std::strcpy(out, text.c_str());
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* nvrtcGetErrorString() { return "the mock refuses"; }

int nvrtcVersion(int* major, int* minor) {
  *major = MAJOR;
  *minor = 0;
  return 0;
}

int nvrtcGetNumSupportedArchs(int* count) {
  *count = known.size();
  return 0;
}

int nvrtcGetSupportedArchs(int* architectures) {
  std::ranges::copy(known, architectures);
  return 0;
}

int nvrtcCreateProgram(Program** program) {
  *program = new Program;
  return 0;
}

int nvrtcDestroyProgram(Program** program) {
  delete *program;
  return 0;
}

int nvrtcCompileProgram(Program* program, int /*count*/, const char* const* options) {
  const std::string target = std::strchr(options[0], '=') + 1;
  const int architecture = std::stoi(target.substr(target.find('_') + 1));
  if (std::ranges::count(known, architecture) == 0) return invalid_option;
  const std::string origin = " for " + target + " by " + std::to_string(MAJOR);
  program->ptx = "PTX" + origin;
  if (target.starts_with("sm_")) program->cubin = "cubin" + origin;
  return 0;
}

int nvrtcGetProgramLogSize(Program*, std::size_t* out) { return size_of("", out); }
int nvrtcGetProgramLog(Program*, char* out) { return copy("", out); }
int nvrtcGetCUBINSize(Program* program, std::size_t* out) { return size_of(program->cubin, out); }
int nvrtcGetCUBIN(Program* program, char* out) { return copy(program->cubin, out); }
int nvrtcGetPTXSize(Program* program, std::size_t* out) { return size_of(program->ptx, out); }
int nvrtcGetPTX(Program* program, char* out) { return copy(program->ptx, out); }
}
#pragma GCC visibility pop
