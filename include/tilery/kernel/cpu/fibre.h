#pragma once

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstddef>
#include <exception>
#include <functional>
#include <utility>

namespace tilery::kernel::detail {

/// Runs `body` again and again on a stack of its own, with a guard page below. Destroying it
/// unwinds that stack.
class Fibre {
 public:
  /// Fibres that take turns should differ in `number`, which keeps the tops of their stacks from
  /// falling in the same sets of the cache.
  Fibre(std::size_t stack_bytes, unsigned number, std::function<void()> body)
      : body_(std::move(body)) {
    namespace context = boost::context;
    const std::size_t offset = std::size_t{number} % 16 * 256;
    context::protected_fixedsize_stack stacks(stack_bytes + offset);
    const context::stack_context stack = stacks.allocate();
    const context::preallocated place(static_cast<char*>(stack.sp) - offset, stack.size - offset,
                                      stack);
    own_ = {std::allocator_arg, place, stacks, [this](context::fiber&& caller) {
              caller_ = std::move(caller);
              repeat();
              return std::move(caller_);
            }};
  }

  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;

  /// Runs until the body yields, and throws what it throws.
  void resume() {
    own_ = std::move(own_).resume();
    if (error_) std::rethrow_exception(error_);
  }

  void yield() { caller_ = std::move(caller_).resume(); }

 private:
  void repeat() {
    try {
      while (true) body_();
    } catch (const boost::context::detail::forced_unwind&) {
      throw;
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  std::function<void()> body_;
  std::exception_ptr error_;
  boost::context::fiber caller_;
  boost::context::fiber own_;
};

}  // namespace tilery::kernel::detail
