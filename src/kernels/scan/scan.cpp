#include "kernels/scan/scan.h"

#include "core/checked.h"
#include "core/interned.h"
#include "kernels/library.h"
#include "runtime/counters.h"
#include "runtime/recent.h"
#include "runtime/supervision.h"

namespace tilery::scans {
namespace {

using Arrays = std::vector<std::byte*>;

std::shared_ptr<const Kernel> kernel_for(const Form& form, const kernels::Library& library) {
  using Kernels = runtime::Recent<std::pair<Form, const kernels::Library*>, Kernel>;
  constexpr std::size_t capacity = 256;
  static constinit Interned<std::unique_ptr<Kernels>> interned;
  const auto& known_kernels = interned.get([&] { return std::make_unique<Kernels>(capacity); });
  std::pair key(form, &library);
  if (auto known = known_kernels->find(key)) return known;
  auto made = std::make_shared<const Kernel>(library.compile_scan(form));
  known_kernels->insert(std::move(key), made);
  return made;
}

class Scanner {
 public:
  Scanner(const kernels::Library& library, std::int64_t whole_outer)
      : library_(library), whole_outer_(whole_outer) {}

  void scan(Form form, Extents extents, const Arrays& inputs, const Arrays& outputs) {
    const Method method =
        library_.scan_method(form.operation, {whole_outer_, extents.length, extents.inner});
    form.lanes = method.lanes;
    form.is_along = method.is_along;
    form.is_chained = method.is_chained;
    form.is_large = method.is_large;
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
      held_.push_back(library_.backend.allocate(checked_mul(count, size_of(part.type))));
      arrays.push_back(held_.back()->data);
    }
    return arrays;
  }

  void launch(const Form& form, const Cut& cut, std::initializer_list<Arrays> lists) {
    Arrays arrays;
    for (const Arrays& list : lists) arrays.insert(arrays.end(), list.begin(), list.end());
    runtime::allow_interruption();
    (*kernel_for(form, library_))(cut, arrays);
    ++runtime::counters().launches;
  }

  const kernels::Library& library_;
  std::int64_t whole_outer_;
  std::vector<runtime::BufferPtr> held_;
};

}  // namespace

void run(const kernels::Library& library, const Operation& operation, Extents extents,
         std::int64_t whole_outer, std::span<std::byte* const> arrays) {
  const auto outputs = arrays.begin() + std::ssize(operation.inputs);
  Scanner(library, whole_outer)
      .scan({operation}, extents, {arrays.begin(), outputs}, {outputs, arrays.end()});
}

}  // namespace tilery::scans
