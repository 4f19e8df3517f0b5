#pragma once

#include <functional>
#include <list>

#include "scalar/tracer.h"

namespace tilery::linalg {

/// The tracer of a thread, while it lives. It knows all variables, so code with loops is traced as
/// it is written: the state of a loop is whatever its body assigns to.
class Trace : public scalar::Tracer {
 public:
  /// It must not outlive its trace.
  class Variable {
   public:
    explicit Variable(scalar::Value initial);
    Variable(const Variable& other) : Variable(other.value) {}
    Variable& operator=(const Variable& other);
    ~Variable();

    scalar::Value value;

   private:
    std::list<Variable*>::iterator entry_;
  };

  Trace();
  ~Trace();
  static Trace& current();

  /// `step` gives the next value of `goes_on`, and must end the loop soon. On a CPU, it also runs
  /// on matrices that are done, and must change no bit of their results.
  void repeat_while(scalar::Value goes_on, const std::function<scalar::Value()>& step,
                    int usual_steps);
  /// `work` changes only the matrices for which `condition` holds, whatever it does.
  void rarely(scalar::Value condition, const std::function<void()>& work);

 private:
  void loop(scalar::Value goes_on, const std::function<scalar::Value()>& step, int usual_steps,
            bool holds_still);

  std::list<Variable*> variables_;
};

}  // namespace tilery::linalg
