#include "kernels/scan/scan.h"

#include "core/checked.h"
#include "core/interned.h"
#include "kernels/scan/kernel.h"
#include "runtime/counters.h"
#include "runtime/recent.h"
#include "runtime/supervision.h"

namespace tilery::scans {
namespace {

constexpr std::int64_t large_count = 1 << 22;

using Arrays = std::vector<std::byte*>;

std::shared_ptr<const Kernel> kernel_for(const Form& form, Device device) {
  using Kernels = runtime::Recent<std::pair<Form, int>, Kernel>;
  constexpr std::size_t capacity = 256;
  static constinit Interned<std::unique_ptr<Kernels>> interned;
  const auto& kernels = interned.get([&] { return std::make_unique<Kernels>(capacity); });
  std::pair key(form, device.is_cuda() ? device.index() : -1);
  if (auto known = kernels->find(key)) return known;
  auto made = std::make_shared<const Kernel>(
      device.is_cuda() ? compile_for_gpu(form, device.index()) : compile_for_cpu(form));
  kernels->insert(std::move(key), made);
  return made;
}

class Scanner {
 public:
  Scanner(Device device, const runtime::Backend& backend) : device_(device), backend_(backend) {}

  void scan(Form form, Extents extents, const Arrays& inputs, const Arrays& outputs) {
    const Method method = device_.is_cuda() ? choose_for_gpu(form.operation, extents)
                                            : choose_for_cpu(form.operation, extents);
    form.lanes = method.lanes;
    form.is_along = method.is_along;
    form.is_chained = method.is_chained;
    form.is_large =
        !device_.is_cuda() && extents.outer * extents.length * extents.inner >= large_count;
    const Cut cut{extents, method.block, ceil_div(extents.length, method.block)};
    Arrays scanned(form.state().size());
    if (cut.blocks > 1 && !form.is_chained) {
      const Extents of_totals{extents.outer, cut.blocks, extents.inner};
      const Arrays totals = allocate_states(form, of_totals);
      Form stage = form;
      stage.writes = Form::Writes::totals;
      launch(stage, cut, {inputs, totals});
      scanned = allocate_states(form, of_totals);
      scan({form.operation, true, Form::Writes::states}, of_totals, totals, scanned);
    }
    launch(form, cut, {inputs, outputs, scanned});
  }

 private:
  Arrays allocate_states(const Form& form, Extents extents) {
    Arrays arrays;
    for (const Field& part : form.state()) {
      const auto count = extents.outer * extents.length * extents.inner;
      held_.push_back(backend_.allocate(checked_mul(count, size_of(part.type))));
      arrays.push_back(held_.back()->data);
    }
    return arrays;
  }

  void launch(const Form& form, const Cut& cut, std::initializer_list<Arrays> lists) {
    Arrays arrays;
    for (const Arrays& list : lists) arrays.insert(arrays.end(), list.begin(), list.end());
    runtime::allow_interruption();
    (*kernel_for(form, device_))(cut, arrays);
    ++runtime::counters().launches;
  }

  Device device_;
  const runtime::Backend& backend_;
  std::vector<runtime::BufferPtr> held_;
};

}  // namespace

void run(const Operation& operation, Extents extents, std::span<std::byte* const> arrays,
         Device device, const runtime::Backend& backend) {
  const auto outputs = arrays.begin() + std::ssize(operation.inputs);
  Scanner(device, backend)
      .scan({operation}, extents, {arrays.begin(), outputs}, {outputs, arrays.end()});
}

}  // namespace tilery::scans
