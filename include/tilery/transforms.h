#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include "tilery/compile.h"
#include "tilery/control.h"

// Derivatives and batches of functions. Each calls its function once, to record it. They nest, and
// their results are pending tensors like any others.
namespace tilery {

struct JvpResult {
  std::vector<Tensor> values;
  std::vector<Tensor> tangents;
};

struct VjpResult {
  std::vector<Tensor> values;
  /// From a cotangent for each value, one for each primal.
  TensorFunction pullback;
  /// The tensors that it reads.
  std::vector<Tensor> residuals;
};

/// `f(primals)`, and its derivative along `tangents`.
TILERY_API JvpResult jvp(const TensorFunction& f, const std::vector<Tensor>& primals,
                         const std::vector<Tensor>& tangents);

/// `f(primals)`, and the adjoint of its derivative.
TILERY_API VjpResult vjp(const TensorFunction& f, const std::vector<Tensor>& primals);

/// `x`, as a constant for all derivatives. Unlike `x`, it can be read inside one.
TILERY_API Tensor stop_gradient(const Tensor& x);

/// It may be called after the function has returned, so it must own what it uses.
using DerivativeRule = std::function<std::vector<Tensor>(const std::vector<Tensor>& operands,
                                                         const std::vector<Tensor>& results,
                                                         const std::vector<Tensor>& given)>;

/// `f`, with a rule that is given the operands' tangents, and gives those of the results.
TILERY_API TensorFunction custom_jvp(TensorFunction f, DerivativeRule rule);
/// `f`, with a rule that is given the results' cotangents, and gives those of the operands.
TILERY_API TensorFunction custom_vjp(TensorFunction f, DerivativeRule rule);

namespace detail {

/// Asked once a function has run: so many of its last values are only passed on.
using Auxiliary = std::function<std::size_t()>;

TILERY_API JvpResult jvp(const TensorFunction& f, const std::vector<Tensor>& primals,
                         const std::vector<Tensor>& tangents, const Auxiliary& auxiliary);
TILERY_API VjpResult vjp(const TensorFunction& f, const std::vector<Tensor>& primals,
                         const Auxiliary& auxiliary);

/// Whether a derivative may be taken of what is computed from `x`.
TILERY_API bool is_differentiated(const Tensor& x);

struct Gradients {
  std::vector<Tensor> values;
  std::vector<Tensor> gradients;
};

/// Of the first value of `f`.
TILERY_API Gradients gradients(const TensorFunction& f, const std::vector<Tensor>& primals);
/// The results have the batch as their first axis.
TILERY_API std::vector<Tensor> mapped(const TensorFunction& f, const std::vector<Tensor>& operands,
                                      const std::vector<std::optional<int>>& axes);
[[noreturn]] TILERY_API void refuse_argnum(int argnum);

/// The arguments of a call, of which some are tensors.
template <class... Args>
class Arguments {
 public:
  explicit Arguments(const Args&... args) : args_(args...) {
    (tensors.push_back(tensor_in(args)), ...);
  }

  /// `f` of them, with `others` at `places`.
  template <class Function>
  auto call(const Function& f, const std::vector<int>& places, std::vector<Tensor> others) const {
    std::vector<std::optional<Tensor>> all = tensors;
    for (std::size_t i = 0; i < places.size(); ++i) all[places[i]] = std::move(others[i]);
    return [&]<std::size_t... Each>(std::index_sequence<Each...>) {
      return f(passed(std::get<Each>(args_), all[Each])...);
    }(std::index_sequence_for<Args...>());
  }

  std::vector<std::optional<Tensor>> tensors;

 private:
  template <class Arg>
  static std::optional<Tensor> tensor_in(const Arg& arg) {
    if constexpr (TensorArgument<Arg>) return arg;
    return std::nullopt;
  }

  template <class Arg>
  static auto& passed(const Arg& arg, std::optional<Tensor>& tensor) {
    if constexpr (TensorArgument<Arg>) {
      return *tensor;  // NOLINT(bugprone-unchecked-optional-access)
    } else {
      return arg;
    }
  }

  std::tuple<const Args&...> args_;
};

template <class Function, class... Args>
concept Takes = std::invocable<const Function&,
                               std::conditional_t<TensorArgument<Args>, Tensor&, const Args&>...>;

template <class Function, class... Args>
Gradients gradients_at(const Function& f, const std::vector<int>& argnums, const Args&... args) {
  const Arguments<Args...> given(args...);
  std::vector<Tensor> primals;
  for (const int argnum : argnums) {
    const bool exists = argnum >= 0 && std::cmp_less(argnum, sizeof...(Args));
    const std::optional<Tensor> x = exists ? given.tensors[argnum] : std::nullopt;
    if (!x || std::ranges::count(argnums, argnum) > 1) refuse_argnum(argnum);
    primals.push_back(*x);
  }
  const auto loss = [&](std::vector<Tensor> some) {
    return std::vector<Tensor>{given.call(f, argnums, std::move(some))};
  };
  return gradients(loss, primals);
}

}  // namespace detail

/// A function of the same arguments as `f`, which gives a real tensor of shape (). It gives that
/// tensor, and its gradient with respect to each of the arguments `argnums`.
template <class Function>
auto value_and_grad(Function f, std::vector<int> argnums) {
  return [f = std::move(f), argnums = std::move(argnums)]<class... Args>(const Args&... args)
    requires detail::Takes<Function, Args...>
  {
    auto [values, gradients] = detail::gradients_at(f, argnums, args...);
    gradients.insert(gradients.begin(), values[0]);
    return gradients;
  };
}

/// Likewise for one argument, as a pair.
template <class Function>
auto value_and_grad(Function f, int argnum = 0) {
  return [f = std::move(f), argnum]<class... Args>(const Args&... args)
    requires detail::Takes<Function, Args...>
  {
    const auto [values, gradients] = detail::gradients_at(f, {argnum}, args...);
    return std::pair(values[0], gradients[0]);
  };
}

/// The gradients alone.
template <class Function>
auto grad(Function f, std::vector<int> argnums) {
  return [f = std::move(f), argnums = std::move(argnums)]<class... Args>(const Args&... args)
    requires detail::Takes<Function, Args...>
  { return detail::gradients_at(f, argnums, args...).gradients; };
}

template <class Function>
auto grad(Function f, int argnum = 0) {
  return [f = std::move(f), argnum]<class... Args>(const Args&... args)
    requires detail::Takes<Function, Args...>
  { return Tensor(detail::gradients_at(f, {argnum}, args...).gradients[0]); };
}

/// `f` of each item along an axis of its tensor arguments, with that axis first in its results.
/// `in_axes` has one entry for all of them, or one for each, which is empty if it has no batch.
template <class Function>
auto vmap(Function f, std::vector<std::optional<int>> in_axes = {0}) {
  return [f = std::move(f), in_axes = std::move(in_axes)]<class... Args>(const Args&... args)
    requires detail::Takes<Function, Args...>
  {
    const detail::Arguments<Args...> given(args...);
    std::vector<int> places;
    std::vector<Tensor> tensors;
    for (int place = 0; const std::optional<Tensor>& x : given.tensors) {
      if (x) places.push_back(place), tensors.push_back(*x);
      ++place;
    }
    const auto of_item = [&](std::vector<Tensor> item) {
      return detail::listed(given.call(f, places, std::move(item)));
    };
    const auto axes = in_axes.size() == 1 ? std::vector(tensors.size(), in_axes[0]) : in_axes;
    return detail::unlisted<decltype(given.call(f, {}, {}))>(
        detail::mapped(of_item, tensors, axes));
  };
}

template <class Function>
auto vmap(Function f, int in_axis) {
  return vmap(std::move(f), std::vector{std::optional(in_axis)});
}

}  // namespace tilery
