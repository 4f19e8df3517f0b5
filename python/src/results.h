#pragma once

#include <functional>
#include <optional>
#include <span>

#include "api/function.h"
#include "objects.h"

// What NumPy's array would be, for a tensor that a function gave.
namespace tilery::python {

/// A new base. `axis` gives the argument that names the axes which a reduction drops.
Array new_array(Tensor value, api::Gives gives, std::span<const Array* const> operands,
                const std::function<nb::handle()>& axis = {});

/// What `view` is of one of the operands, for which `function` got these stand-ins.
std::optional<Array> view_among(const Tensor& view, std::span<const Array* const> operands,
                                std::span<const Tensor> stand_ins, const api::Function& function);

}  // namespace tilery::python
