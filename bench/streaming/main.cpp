// Streams a file 16 times the memory limit, beside the same work without a limit.
#include <fmt/core.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "device_limits.h"
#include "host.h"
#include "tilery/streaming.h"
#include "tilery/tilery.h"

namespace tilery::bench {
namespace {

namespace fs = std::filesystem;

struct Workload {
  std::string name;
  /// Null for eigh.
  Tensor (*expression)(const Tensor& x);
};

Tensor stencil(const Tensor& x) {
  const Slice before{0, -2};
  const Slice middle{1, -1};
  const Slice after{2, {}};
  return x[{before, middle}] + x[{after, middle}] + x[{middle, before}] + x[{middle, after}] -
         4 * x[{middle, middle}];
}

/// Each row starts at another place in a column of `x`.
Tensor reshaped_transpose(const Tensor& x) {
  const auto width = x.shape()[1] + 1001;
  const Tensor flat = reshape(matrix_transpose(x), {-1});
  return reshape(flat[Slice{0, x.size() / width * width}], {-1, width});
}

const Workload workloads[] = {
    {"roll", [](const Tensor& x) { return roll(x, {1001, -77}, {0, 1}); }},
    {"flip", [](const Tensor& x) { return flip(x); }},
    {"transpose", [](const Tensor& x) { return matrix_transpose(x); }},
    {"stencil", stencil},
    {"variance", [](const Tensor& x) { return var(x, {.axes = {0}}); }},
    {"reshaped", [](const Tensor& x) { return sum(reshaped_transpose(x), {.axes = {1}}); }},
    {"shuffled",
     [](const Tensor& x) { return sum(reshaped_transpose(reshaped_transpose(x)), {.axes = {1}}); }},
    {"eigh", nullptr},
};

/// Runs `measure` in a process of its own. This one never starts a GPU or holds data.
template <class Measure>
auto apart(Measure measure) {
  using Result = decltype(measure());
  const auto pages = allocate_shared_pages(sizeof(Result));
  auto* result = static_cast<Result*>(pages.get());
  if (!run_apart([&] { *result = measure(); })) throw std::runtime_error("a run failed");
  return *result;
}

struct Run {
  double seconds = 0;
  double peak_mebibytes = 0;
};

class Bench {
 public:
  Bench(Device device, std::int64_t bytes, const fs::path& parent)
      : device_(device),
        bytes_(bytes),
        folder_(parent / fmt::format("tilery-bench-{}", getpid())),
        streaming_{.memory_limit = bytes / 16, .device = device, .scratch_folder = folder_} {
    fs::create_directory(folder_);
  }
  Bench(const Bench&) = delete;
  ~Bench() { fs::remove_all(folder_); }

  void write_input(const Workload& work) const {
    const auto side = static_cast<std::int64_t>(std::ceil(std::sqrt(bytes_ / 4.0)));
    const Shape shape = work.expression ? Shape{side, side} : Shape{side * side / 9 + 1, 3, 3};
    if (fs::exists(input()) && load(input(), {.mmap = true}).shape() == shape) return;
    apart([&] {
      const auto i = reshape(arange(zeros(shape).size()), shape);
      save(input(), astype(i * 48271 % 65521, float32) / 65521);
      // Writing it out later would slow a run.
      sync();
      return true;
    });
  }

  Run file_to_file(const Workload& work, bool is_streamed) const {
    return apart([&] {
      std::optional<Streaming> scope;
      if (is_streamed) scope.emplace(streaming_);
      return best_of([&] {
        const auto x = load(input(), {.mmap = true}).to(is_streamed ? Device::cpu() : device_);
        if (work.expression) return save(output(0), work.expression(x));
        linalg::save_eigh(x, output(0), output(1));
      });
    });
  }

  /// Borrowed memory at both ends, which is not pinned.
  Run memory_to_memory(const Workload& work) const {
    return apart([&] {
      const Tensor file = load(input(), {.mmap = true});
      const auto size = static_cast<std::size_t>(file.size());
      const auto pages = allocate_pages(sizeof(float) * (2 * size + size / 3));
      auto* const in = static_cast<float*>(pages.get());
      auto* const out = in + size;
      eval_into(file, in);
      const Streaming scope(streaming_);
      return best_of([&] {
        const auto x = borrow(in, file.shape());
        if (work.expression) return eval_into(work.expression(x), out);
        const auto [values, vectors] = linalg::eigh(x);
        eval_into({{vectors, out, float32}, {values, out + size, float32}});
      });
    });
  }

 private:
  std::string input() const { return folder_ / "input.npy"; }
  std::string output(int which) const { return folder_ / fmt::format("output{}.npy", which); }

  /// The first run compiles.
  Run best_of(const std::function<void()>& work) const {
    double best = HUGE_VAL;
    for (int run = 0; run < 4; ++run) {
      best = std::min(best, time_call(work));
      for (const int which : {0, 1}) fs::remove(output(which));
    }
    return {best, static_cast<double>(peak_resident_bytes()) / (1 << 20)};
  }

  Device device_;
  std::int64_t bytes_;
  fs::path folder_;
  StreamingOptions streaming_;
};

void run(Device device, std::int64_t bytes, const fs::path& folder,
         const std::vector<std::string>& names) {
  const Link link = apart([&] {
    if (!is_available(device)) throw std::runtime_error(describe(device));
    fmt::print("{}, {} threads\n", describe(device), thread_count());
    return device.is_cuda() ? measure_link(device.index()) : Link{};
  });
  fmt::print("{} MiB of float32 from the page cache, with a limit of {} MiB\n", bytes >> 20,
             bytes >> 24);
  fmt::print("Targets: 70% of the speed without a limit; a peak below {} MiB{}\n",
             (bytes >> 24) + 128, device.is_cuda() ? "; 80% of the link" : "");
  if (device.is_cuda()) {
    fmt::print("Pinned link to the GPU: {:.1f} GB/s; {:.1f} GB/s while as much comes back\n",
               link.alone / 1e9, link.both_ways / 1e9);
  }
  fmt::print("\n{:10}{:>20}{:>20}{:>8}", "", "no limit", "streamed", "speed");
  if (device.is_cuda()) fmt::print("{:>26}{:>26}", "file to file", "memory to memory");
  fmt::print("\n");

  const Bench bench(device, bytes, folder);
  for (const Workload& work : workloads) {
    if (std::ranges::count(names, work.name) == 0) continue;
    bench.write_input(work);
    const Run plain = bench.file_to_file(work, false);
    const Run streamed = bench.file_to_file(work, true);
    std::string row = fmt::format("{:10}", work.name);
    for (const Run& run : {plain, streamed}) {
      row += fmt::format("{:8.3f} s{:6.0f} MiB", run.seconds, run.peak_mebibytes);
    }
    row += fmt::format("{:7.0f}%", 100 * plain.seconds / streamed.seconds);
    if (device.is_cuda()) {
      for (const Run& run : {streamed, bench.memory_to_memory(work)}) {
        const double rate = static_cast<double>(bytes) / run.seconds;
        row += fmt::format("{:8.1f} GB/s{:4.0f}% of link", rate / 1e9, 100 * rate / link.alone);
      }
    }
    fmt::print("{}\n", row);
  }
}

}  // namespace
}  // namespace tilery::bench

int main(int argc, char** argv) {
  using namespace tilery;
  CLI::App app("Times streaming beside the same work without a memory limit");
  std::string device = "cpu";
  std::string size = "1G";
  std::string folder = "/var/tmp";
  std::vector<std::string> names;
  for (const auto& work : bench::workloads) names.push_back(work.name);
  app.add_option("NAMES", names, "Only these")->check(CLI::IsMember(std::vector(names)));
  app.add_option("--device", device)->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("--size", size, "Of the input, and 16 times the limit")->capture_default_str();
  app.add_option("--folder", folder, "For the files")->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  try {
    bench::run(device_from_name(device).value(), parse_byte_size(size), folder, names);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
