#include "cpu/jit.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Orc.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/OptBisect.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "core/fail.h"
#include "runtime/environment.h"
#include "runtime/fork.h"
#include "runtime/kernel_cache.h"

namespace tilery::cpu {
namespace {

// Kernels come with their vectors and unrolling written out, so only tidying is left to do.
constexpr const char* passes =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

template <auto Dispose>
struct Disposer {
  void operator()(auto* object) const { Dispose(object); }
};

template <class Ref, auto Dispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Ref>, Disposer<Dispose>>;

std::string take_text(char* text) {
  const Owned<char*, LLVMDisposeMessage> owner(text);
  return text == nullptr ? "" : text;
}

std::string take_text(LLVMErrorRef error) {
  return Owned<char*, LLVMDisposeErrorMessage>(LLVMGetErrorMessage(error)).get();
}

void check(LLVMErrorRef error, std::string_view action) {
  if (error != nullptr) fail<Error>("LLVM cannot {}: {}", action, take_text(error));
}

/// For the calls that return true on failure, with a message in their last argument.
template <class Call, class... Args>
void check_call(std::string_view action, Call call, Args... args) {
  char* message = nullptr;
  const bool failed = call(args..., &message) != 0;
  const std::string text = take_text(message);
  if (failed) fail<Error>("LLVM cannot {}: {}", action, text);
}

LLVMMemoryBufferRef copy_to_buffer(const std::string& bytes) {
  return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "kernel");
}

struct Target {
  Host host;
  /// What LLVM compiles for.
  std::string processor;
  std::string features;
};

#ifdef __aarch64__
/// LLVM would take a processor's name as leave to use SVE, which the system may have turned off.
Target widest_target(int /*most_bytes*/) {
  return {{take_text(LLVMGetHostCPUName()), "NEON", 16}, "generic", "+neon"};
}
#else
int widest_vector_bytes(const std::string& features) {
  const auto has = [list = features + ','](const char* feature) {
    return list.find(fmt::format("+{},", feature)) != std::string::npos;
  };
  if (has("avx512f") && has("avx512bw") && has("avx512dq") && has("avx512vl")) return 64;
  return has("avx2") && has("fma") ? 32 : 16;
}

/// These have microcode against the Downfall flaw. Among streamed stores, a gather then takes ten
/// times as long as single loads.
bool has_slow_gathers(std::string_view processor) {
  const auto families = {"skylake", "cascadelake", "cooperlake",
                         "icelake", "tigerlake",   "rocketlake"};
  return std::ranges::any_of(families,
                             [&](const char* name) { return processor.starts_with(name); });
}

Target widest_target(int most_bytes) {
  std::string features = take_text(LLVMGetHostCPUFeatures());
  std::string name = take_text(LLVMGetHostCPUName());
  if (has_slow_gathers(name)) features += ",+prefer-no-gather";
  int bytes = widest_vector_bytes(features);
  if (most_bytes < bytes) {
    bytes = most_bytes;
    name = bytes == 32 ? "x86-64-v3" : "x86-64";
    features.clear();
  }
  constexpr std::array instruction_sets{"SSE2", "AVX2", "AVX-512"};
  return {{name, instruction_sets.at(bytes / 32), bytes}, name, features};
}
#endif

/// TILERY_VECTOR_BYTES stands in an older processor for this one.
Target detect_target() {
  const auto limit = runtime::environment_variable("TILERY_VECTOR_BYTES").value_or("64");
  if (limit != "16" && limit != "32" && limit != "64") {
    fail<ValueError>("TILERY_VECTOR_BYTES must be 16, 32 or 64, not '{}'", limit);
  }
  return widest_target(std::stoi(limit));
}

const Target& target() {
  const runtime::ForkGuard while_initialising;
  static const auto* const detected = new Target(detect_target());
  return *detected;
}

/// A machine serves one thread at a time, and is cheap beside a compilation.
auto create_machine() {
  LLVMTargetRef architecture = nullptr;
  check_call("find this processor", LLVMGetTargetFromTriple, LLVM_HOST_TRIPLE, &architecture);
  // Its default options fuse a multiplication and an addition only where the IR asks for that.
  return Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine>(LLVMCreateTargetMachine(
      architecture, LLVM_HOST_TRIPLE, target().processor.c_str(), target().features.c_str(),
      LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall));
}

void set_target(LLVMModuleRef module, LLVMTargetMachineRef machine) {
  LLVMSetTarget(module, LLVM_HOST_TRIPLE);
  const Owned<LLVMTargetDataRef, LLVMDisposeTargetData> layout(LLVMCreateTargetDataLayout(machine));
  LLVMSetModuleDataLayout(module, layout.get());

  LLVMContextRef context = LLVMGetModuleContext(module);
  constexpr std::string_view no_unwinding = "nounwind";
  // Tuning for some processors would otherwise split 512-bit vectors in two.
  constexpr std::string_view width = "prefer-vector-width";
  const std::string bits = std::to_string(8 * target().host.vector_bytes);
  const LLVMAttributeRef attributes[] = {
      LLVMCreateEnumAttribute(
          context, LLVMGetEnumAttributeKindForName(no_unwinding.data(), no_unwinding.size()), 0),
      LLVMCreateStringAttribute(context, width.data(), width.size(), bits.data(), bits.size())};
  for (auto* function = LLVMGetFirstFunction(module); function != nullptr;
       function = LLVMGetNextFunction(function)) {
    for (LLVMAttributeRef attribute : attributes) {
      LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute);
    }
  }
}

/// Over thousands of instructions the schedulers take long, and double the spills. The C API can
/// turn them off only for the whole process.
class WithoutSchedulers final : public llvm::OptPassGate {
 public:
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*unit*/) override {
    return !pass.contains_insensitive("scheduler");
  }
};

std::string compile_to_object(const std::string& text) {
  WithoutSchedulers gate;
  const Owned<LLVMContextRef, LLVMContextDispose> context(LLVMContextCreate());
  LLVMModuleRef parsed = nullptr;
  check_call("parse a kernel", LLVMParseIRInContext, context.get(), copy_to_buffer(text), &parsed);
  const Owned<LLVMModuleRef, LLVMDisposeModule> module(parsed);
  check_call("verify a kernel", LLVMVerifyModule, parsed, LLVMReturnStatusAction);

  const auto machine = create_machine();
  set_target(parsed, machine.get());
  const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(
      LLVMCreatePassBuilderOptions());
  check(LLVMRunPasses(parsed, passes, machine.get(), options.get()), "optimise a kernel");

  if (text.ends_with(keep_order)) llvm::unwrap(context.get())->setOptPassGate(gate);
  LLVMMemoryBufferRef emitted = nullptr;
  check_call("compile a kernel", [&](char** message) {
    return LLVMTargetMachineEmitToMemoryBuffer(machine.get(), parsed, LLVMObjectFile, message,
                                               &emitted);
  });
  const Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> object(emitted);
  return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
}

/// Links objects into this process. All name their function `kernel`, so each gets a library of
/// its own. The C API cannot remove a library, so emptied ones are used again.
class Linker {
 public:
  Linker() {
    check(LLVMOrcCreateLLJIT(&jit_, nullptr), "start");
    session_ = LLVMOrcLLJITGetExecutionSession(jit_);
    LLVMOrcExecutionSessionSetErrorReporter(session_, note_problem, this);
  }

  std::shared_ptr<const void> load(const std::string& object) {
    std::unique_lock lock(mutex_);
    LLVMOrcJITDylibRef library = take_library();
    LLVMOrcResourceTrackerRef tracker = LLVMOrcJITDylibCreateResourceTracker(library);
    problems_.clear();
    note_problem(this, LLVMOrcLLJITAddObjectFileWithRT(jit_, tracker, copy_to_buffer(object)));
    const void* address = find_kernel(library);
    const std::string problems = problems_;
    lock.unlock();

    std::shared_ptr<const void> kernel(
        address, [this, library, tracker](const void*) { unload(library, tracker); });
    if (!kernel) fail<Error>("LLVM cannot link a kernel:{}", problems);
    return kernel;
  }

 private:
  static void note_problem(void* linker, LLVMErrorRef error) {
    if (error != nullptr) static_cast<Linker*>(linker)->problems_ += ' ' + take_text(error);
  }

  LLVMOrcJITDylibRef take_library() {
    if (!empty_libraries_.empty()) {
      LLVMOrcJITDylibRef library = empty_libraries_.back();
      empty_libraries_.pop_back();
      return library;
    }
    const std::string name = fmt::format("kernel{}", library_count_++);
    LLVMOrcJITDylibRef library = LLVMOrcExecutionSessionCreateBareJITDylib(session_, name.c_str());
    std::vector<LLVMOrcCSymbolMapPair> symbols;
    for (const RuntimeSymbol& symbol : runtime_symbols()) {
      symbols.push_back({LLVMOrcExecutionSessionIntern(session_, symbol.name.c_str()),
                         {reinterpret_cast<LLVMOrcExecutorAddress>(symbol.address),
                          {LLVMJITSymbolGenericFlagsExported, 0}}});
    }
    check(LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(symbols.data(), symbols.size())),
          "define the math functions");
    return library;
  }

  /// Null on failure. This JIT has no threads of its own, so the answer comes before the return.
  const void* find_kernel(LLVMOrcJITDylibRef library) {
    LLVMOrcCJITDylibSearchOrderElement place{library, LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
    LLVMOrcCLookupSetElement wanted{LLVMOrcExecutionSessionIntern(session_, "kernel"),
                                    LLVMOrcSymbolLookupFlagsRequiredSymbol};
    struct Answer {
      LLVMErrorRef error = nullptr;
      LLVMOrcExecutorAddress address = 0;
    } answer;
    LLVMOrcExecutionSessionLookup(
        session_, LLVMOrcLookupKindStatic, &place, 1, &wanted, 1,
        [](LLVMErrorRef error, LLVMOrcCSymbolMapPairs found, std::size_t count, void* context) {
          *static_cast<Answer*>(context) = {error, count == 0 ? 0 : found->Sym.Address};
        },
        &answer);
    note_problem(this, answer.error);
    return reinterpret_cast<const void*>(answer.address);
  }

  void unload(LLVMOrcJITDylibRef library, LLVMOrcResourceTrackerRef tracker) {
    const std::lock_guard lock(mutex_);
    note_problem(this, LLVMOrcResourceTrackerRemove(tracker));
    LLVMOrcReleaseResourceTracker(tracker);
    empty_libraries_.push_back(library);
  }

  runtime::Mutex mutex_;
  LLVMOrcLLJITRef jit_ = nullptr;
  LLVMOrcExecutionSessionRef session_ = nullptr;
  std::vector<LLVMOrcJITDylibRef> empty_libraries_;
  int library_count_ = 0;
  std::string problems_;
};

runtime::KernelCache::Toolchain start_llvm() {
  std::string identity = fmt::format("LLVM {} {} {} {} {}", LLVM_VERSION_STRING, LLVM_HOST_TRIPLE,
                                     target().processor, target().features, passes);
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  return {.identity = std::move(identity),
          .compile = compile_to_object,
          .load = std::bind_front(&Linker::load, new Linker)};
}

}  // namespace

const Host& host() { return target().host; }

std::shared_ptr<const void> load_kernel(const std::string& module_text) {
  const runtime::ForkGuard while_initialising;
  static auto* const kernels = new runtime::KernelCache(start_llvm());
  return kernels->get(module_text);
}

}  // namespace tilery::cpu
