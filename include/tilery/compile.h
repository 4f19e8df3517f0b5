#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tilery/tensor.h"

namespace tilery {

/// Memory on the function's device, for all elements of one result in row-major order.
struct Into {
  template <Element T>
  Into(T* data) : data(data), dtype(dtype_of<T>) {}

  void* data;
  DType dtype;
};

namespace detail {

/// The captures of one function, by signature.
class TILERY_API Captures {
 public:
  struct Arguments {
    /// An object that is given twice is one argument.
    std::span<const Tensor* const> tensors;
    std::span<const double> numbers;
    /// The bytes of all other arguments.
    std::string_view others;
  };
  /// Gets a stand-in for each tensor, which it may assign to, and for each number.
  using Body =
      std::function<std::vector<Tensor>(std::span<Tensor* const>, std::span<const Tensor>)>;
  struct Outcome {
    /// Empty if they went to memory.
    std::vector<Tensor> results;
    /// The new value of each tensor that was assigned to, by its place.
    std::vector<std::pair<std::size_t, Tensor>> assigned;
  };

  Captures();

  Outcome call(const Arguments& arguments, const Body& body, std::span<const Into> memory) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

template <class T>
concept TensorArgument = std::derived_from<std::remove_cvref_t<T>, Tensor>;
template <class T>
concept FloatArgument = std::floating_point<std::remove_cvref_t<T>>;

template <class Result>
std::vector<Tensor> listed(Result result) {
  if constexpr (std::convertible_to<Result, Tensor>) {
    return {std::move(result)};
  } else if constexpr (std::same_as<Result, std::vector<Tensor>>) {
    return result;
  } else {
    return std::apply([](auto... x) { return std::vector<Tensor>{std::move(x)...}; }, result);
  }
}

template <class Result>
auto unlisted(std::vector<Tensor> results) {
  if constexpr (std::convertible_to<Result, Tensor>) {
    return std::move(results[0]);
  } else if constexpr (std::same_as<Result, std::vector<Tensor>>) {
    return results;
  } else if constexpr (!std::is_void_v<Result>) {
    return [&]<std::size_t... Places>(std::index_sequence<Places...>) {
      return Result{std::move(results[Places])...};
    }(std::make_index_sequence<std::tuple_size_v<Result>>());
  }
}

}  // namespace detail

/// What `compile` gives. Copies share their captures, and threads may call one at once.
template <class Function>
class Compiled {
 public:
  explicit Compiled(Function function) : function_(std::move(function)) {}

  /// The results are stored.
  template <class... Args>
  auto operator()(Args&&... args) const {
    using Result = std::invoke_result_t<const Function&, Passed<Args, Args...>...>;
    return detail::unlisted<std::remove_cvref_t<Result>>(call({}, std::forward<Args>(args)...));
  }

  /// Writes each result to memory, which may overlap the arguments.
  template <class... Args>
  void into(std::initializer_list<Into> memory, Args&&... args) const {
    call(memory, std::forward<Args>(args)...);
  }

 private:
  template <class Arg>
  using Plain = std::conditional_t<detail::TensorArgument<Arg>, Tensor&, const Arg&>;
  template <class... Args>
  static constexpr bool takes_plain_floats = std::invocable<const Function&, Plain<Args>...>;
  template <class Arg, class... Args>
  using Passed = std::conditional_t<detail::FloatArgument<Arg> && !takes_plain_floats<Args...>,
                                    const Tensor&, Plain<Arg>>;

  template <class... Args>
  std::vector<Tensor> call(std::span<const Into> memory, Args&&... args) const {
    std::array<const Tensor*, sizeof...(Args)> tensors{};
    std::array<Tensor*, sizeof...(Args)> assignable{};
    std::array<double, sizeof...(Args)> numbers{};
    std::size_t tensor_count = 0;
    std::size_t number_count = 0;
    std::string others;
    const auto add = [&]<class Arg>(Arg&& arg) -> std::size_t {
      using Type = std::remove_cvref_t<Arg>;
      if constexpr (detail::TensorArgument<Arg>) {
        if constexpr (std::same_as<Arg, Tensor&>) assignable[tensor_count] = &arg;
        tensors[tensor_count] = &arg;
        return tensor_count++;
      } else if constexpr (detail::FloatArgument<Arg> && !takes_plain_floats<Args...>) {
        numbers[number_count] = static_cast<double>(arg);
        return number_count++;
      } else if constexpr (std::convertible_to<Arg, std::string_view>) {
        const std::string_view text = arg;
        others.append(std::to_string(text.size())).append(":").append(text);
      } else {
        static_assert(std::is_arithmetic_v<Type> || std::is_enum_v<Type>,
                      "a compiled function takes tensors, numbers, enumerations and strings");
        others.append(reinterpret_cast<const char*>(&arg), sizeof arg);
      }
      return 0;
    };
    const std::array<std::size_t, sizeof...(Args)> places{add(std::forward<Args>(args))...};
    // Calls with other types of arguments may have the same bytes.
    static constexpr char of_these_types = 0;
    const void* const types = &of_these_types;
    others.append(reinterpret_cast<const char*>(&types), sizeof(void*));
    // NOLINTNEXTLINE(bugprone-use-after-move): `add` only tells the kinds of references apart.
    const auto body = [&](std::span<Tensor* const> stand_ins, std::span<const Tensor> traced) {
      const auto passed = [&]<class Arg>(const Arg& arg,
                                         std::size_t place) -> Passed<Arg, Args...> {
        if constexpr (detail::TensorArgument<Arg>) {
          return *stand_ins[place];
        } else if constexpr (detail::FloatArgument<Arg> && !takes_plain_floats<Args...>) {
          return traced[place];
        } else {
          return arg;
        }
      };
      return [&]<std::size_t... Each>(std::index_sequence<Each...>) -> std::vector<Tensor> {
        const auto run = [&] { return function_(passed(args, places[Each])...); };
        if constexpr (std::is_void_v<decltype(run())>) {
          run();
          return {};
        } else {
          return detail::listed(run());
        }
      }(std::index_sequence_for<Args...>());
    };
    auto [results, assigned] =
        captures_.call({{tensors.data(), tensor_count}, {numbers.data(), number_count}, others},
                       std::cref(body), memory);
    for (auto& [place, value] : assigned) {
      if (assignable[place] != nullptr) *assignable[place] = std::move(value);
    }
    return std::move(results);
  }

  Function function_;
  detail::Captures captures_;
};

/// Runs `function` once for each signature, on tensors without values, and then replays its
/// kernels.
///
/// It takes tensors, numbers, enumerations and strings, and gives nothing, a tensor, or a pair,
/// tuple, array or vector of them. A float that is passed for a `Tensor` parameter is a run-time
/// value, in the precision of the first floating tensor. Other numbers belong to the signature.
/// A tensor that it closes over keeps its value of the capture, but borrowed memory is read afresh.
template <class Function>
Compiled<Function> compile(Function function) {
  return Compiled<Function>(std::move(function));
}

}  // namespace tilery
