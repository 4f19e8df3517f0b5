// Makes a Python function of each row of the table in api/. They are CPython's own built-in
// functions, since nanobind needs to know the parameters as it compiles.
#include <fmt/format.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "api/table.h"
#include "argument.h"
#include "convert.h"
#include "module.h"
#include "results.h"
#include "selected.h"
#include "weak.h"

namespace tilery::python {
namespace {

/// It lives as long as the process.
struct Binding {
  const api::Function& function;
  std::string doc;
  PyMethodDef method{};
  std::array<nb::handle, api::max_parameters> defaults{};
  /// Makes the result of a list of tensors. Null if that list is the result.
  nb::handle collect{};
  std::optional<SmallFunction> small{};
  bool is_elementwise = false;
};

struct ToPython {
  nb::object operator()(std::monostate) const { return nb::none(); }
  /// A `Call` has the argument.
  nb::object operator()(api::Unchanged) const { return {}; }
  nb::object operator()(const std::string& text) const { return nb::cast(text); }
  nb::object operator()(const Scalar& number) const {
    return std::visit([](auto x) { return nb::cast(x); }, number.value());
  }
  nb::object operator()(const auto& value) const { return to_python(value); }
};

/// Room for an argument. Unlike an optional, it takes no time to make.
union Slot {
  Slot() {}
  Argument argument;
};

auto match_keywords(const api::Function& function, int count, nb::handle names) {
  // More than these cannot all be right.
  std::array<std::string_view, api::max_parameters + 1> keywords;
  const std::size_t kept = std::min<std::size_t>(Py_SIZE(names.ptr()), keywords.size());
  for (std::size_t i = 0; i < kept; ++i) keywords[i] = to_text(PyTuple_GetItem(names.ptr(), i));
  return function.match(count, function.python_positions, {keywords.data(), kept});
}

/// One call of a row.
class Call {
 public:
  Call(const Binding& binding, PyObject* const* values, int count, PyObject* names)
      : binding_(binding),
        context_({values, values + count + (names != nullptr ? Py_SIZE(names) : 0)}) {
    const api::Function& function = binding.function;
    const auto places = names != nullptr ? match_keywords(function, count, names)
                                         : function.match(count, function.python_positions, {});
    for (std::size_t i = 0; const api::Parameter& parameter : function.parameters) {
      given_[i] = binding.defaults[i];
      if (parameter.collects) {
        given_[i] = collected_.emplace();
        for (int at = places[i]; at < count; ++at) collected_->append(item(values[at]));
      } else if (places[i] >= 0) {
        given_[i] = values[places[i]];
      }
      arguments_[i] = std::construct_at(&slots_[i].argument, parameter, given_[i], context_);
      ++i;
    }
  }

  nb::object result() {
    using enum api::Gives;
    const api::Gives gives = binding_.function.gives;
    if (gives == real_part) return result_to_python(to_array(given_[0]).real());
    if (gives == imaginary_part) return result_to_python(to_array(given_[0]).imag());
    if (const std::string_view name = binding_.function.name; name == "concat" || name == "stack") {
      if (auto few = joined_at_once(given_[0], given_[1], name == "stack")) {
        return to_python(*std::move(few));
      }
    }
    return context_.operands.lent_for([&] {
      const nb::object made = gives == view || gives == read_only_view ? views() : computed();
      return binding_.collect && PyList_Check(made.ptr()) ? binding_.collect(made) : made;
    });
  }

 private:
  nb::object item(nb::handle value) const {
    const bool only_promotes = is_weak(value) && binding_.function.name == "result_type";
    return only_promotes ? ToPython()(example_of(value)) : nb::borrow(value);
  }

  /// None if the row has no such parameter.
  nb::handle given(std::string_view name) const {
    const auto& parameters = binding_.function.parameters;
    const auto found = std::ranges::find(parameters, name, &api::Parameter::name);
    return found != parameters.end() ? given_[found - parameters.begin()] : Py_None;
  }

  /// Has `wrap` make an object of each tensor in `value`, and of nothing else.
  nb::object wrapped(api::Value value, const auto& wrap) const {
    if (auto* x = std::get_if<Tensor>(&value)) return wrap(std::move(*x));
    if (std::holds_alternative<api::Unchanged>(value)) return nb::borrow(given_[0]);
    auto* several = std::get_if<api::Tensors>(&value);
    if (several == nullptr) return std::visit(ToPython(), value);
    nb::list objects;
    for (Tensor& x : *several) {
      const nb::object object = wrap(std::move(x));
      if (!object) return object;
      objects.append(object);
    }
    return objects;
  }

  nb::object computed() {
    return wrapped(binding_.function.call(arguments_), [&](Tensor x) {
      return result_to_python(new_array(std::move(x), binding_.function.gives,
                                        context_.operands.arrays(), [&] { return given("axis"); }));
    });
  }

  nb::object views() {
    const nb::handle copy = given("copy");
    if (!copy.is_none() && nb::bool_(copy)) return computed();
    context_.stand_ins.emplace();
    nb::object made = wrapped(binding_.function.call(arguments_), [&](const Tensor& x) {
      auto view = view_among(x, context_.operands.arrays(), *context_.stand_ins, binding_.function);
      return view ? result_to_python(*std::move(view)) : nb::object();
    });
    if (made) return made;
    if (!copy.is_none()) {
      throw ValueError(binding_.function.name +
                       ": these strides allow no such view; drop copy=False");
    }
    context_.stand_ins.reset();
    return computed();
  }

  const Binding& binding_;
  CallContext context_;
  std::optional<nb::list> collected_;
  std::array<nb::handle, api::max_parameters> given_;
  std::array<Slot, api::max_parameters> slots_;
  api::Arguments arguments_{};
};

nb::object call_bound(const Binding& binding, PyObject* const* values, int count, PyObject* names) {
  const std::span given(values, count + (names != nullptr ? Py_SIZE(names) : 0));
  if (binding.is_elementwise && std::ranges::any_of(given, is_uncounted)) {
    const auto call = [&](PyObject* const* wholes) {
      return call_bound(binding, wholes, count, names);
    };
    if (nb::object result = on_uncounted(given, call)) return result;
  }
  if (binding.small && names == nullptr) {
    if (auto result = at_once(*binding.small, {values, values + count})) {
      return result_to_python(*std::move(result));
    }
  }
  return Call(binding, values, count, names).result();
}

/// A built-in function is named and pickled as a plain one only if its `self` is a module. So each
/// has an empty one, whose state points to its binding.
PyModuleDef holder{PyModuleDef_HEAD_INIT, "tilery", nullptr, sizeof(Binding*), {}, {}, {}, {}, {}};

Binding*& binding_in(nb::handle self) {
  return *static_cast<Binding**>(PyModule_GetState(self.ptr()));
}

PyObject* enter(PyObject* self, PyObject* const* values, Py_ssize_t count,
                PyObject* names) noexcept {
  return entered(
      [&] { return call_bound(*binding_in(self), values, static_cast<int>(count), names); });
}

/// "sum(x, *, axis=None)", or with the types as a stub has them.
std::string python_signature(const api::Function& function, bool has_types) {
  std::vector<std::string> words;
  for (const api::Parameter& parameter : function.parameters) {
    if (std::ssize(words) == function.python_positions && !parameter.collects) words.push_back("*");
    std::string_view type = parameter.annotation;
    // That of an item stands between the brackets.
    if (parameter.collects) type = type.substr(0, type.size() - 1).substr(type.find('[') + 1);
    std::string& word = words.emplace_back((parameter.collects ? "*" : "") + parameter.name);
    if (has_types) word += fmt::format(": {}", type);
    if (!parameter.default_text.empty()) word += "=" + parameter.default_text;
  }
  return fmt::format("{}({})", function.name, fmt::join(words, ", "));
}

nb::object result_maker(nb::module_& scope, const std::string& module,
                        const api::Function& function) {
  if (function.result.starts_with("list")) return {};
  if (function.fields.empty()) return nb::borrow(nb::handle(&PyTuple_Type));
  const nb::object type =
      python_function("collections", "namedtuple")(function.result, function.fields);
  type.attr("__module__") = module;
  type.attr("__doc__") = fmt::format("What `{}` gives.", function.name);
  scope.attr(function.result.c_str()) = type;
  return type.attr("_make");
}

/// `module` is the public name of `scope`.
void define_function(nb::module_& scope, const std::string& module, const api::Function& function,
                     bool is_elementwise) {
  // CPython reads the signature from the start of the docstring.
  auto* binding =
      new Binding{function, python_signature(function, false) + "\n--\n\n" + function.doc};
  binding->method = {function.name.c_str(),
                     reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(enter)),
                     METH_FASTCALL | METH_KEYWORDS, binding->doc.c_str()};
  for (std::size_t i = 0; i < function.parameters.size(); ++i) {
    binding->defaults[i] = std::visit(ToPython(), function.parameters[i].default_value).release();
  }
  if (module == "tilery") binding->small = SmallFunction::named(function.name);
  // The parts of a complex number are views.
  binding->is_elementwise = is_elementwise && function.gives != api::Gives::real_part &&
                            function.gives != api::Gives::imaginary_part;
  binding->collect = result_maker(scope, module, function).release();
  const nb::object self = nb::steal(PyModule_Create(&holder));
  if (!self) throw nb::python_error();
  binding_in(self) = binding;
  const nb::object bound =
      nb::steal(PyCFunction_NewEx(&binding->method, self.ptr(), nb::cast(module).ptr()));
  if (!bound) throw nb::python_error();
  scope.attr(function.name.c_str()) = bound;
}

nb::list described_table() {
  nb::list families;
  for (const api::Family& family : api::table()) {
    nb::list functions;
    for (const api::Function& function : family.functions) {
      functions.append(nb::make_tuple(function.name, python_signature(function, true),
                                      function.result, function.fields));
    }
    families.append(nb::make_tuple(family.title, family.headers, family.module, family.guests,
                                   family.is_python_only, functions));
  }
  return families;
}

}  // namespace

void bind_functions(nb::module_& core) {
  for (const api::Family& family : api::table()) {
    // tilery/fft.py takes its functions from `tilery._fft`, and so on.
    const std::string module(family.module);
    nb::module_ scope =
        module.empty() ? core
                       : nb::borrow<nb::module_>(PyImport_AddModule(("tilery._" + module).c_str()));
    for (const api::Function& function : family.functions) {
      define_function(scope, module.empty() ? "tilery" : "tilery." + module, function,
                      family.is_elementwise);
    }
    for (const std::string_view guest : family.guests) {
      scope.attr(nb::cast(guest)) = core.attr(nb::cast(guest));
    }
  }
  core.def("_table", described_table, nb::sig("def _table() -> list[typing.Any]"),
           "For each family: (title, headers, module, guests, is_python_only, functions). For each "
           "function: (name, typed signature, result, fields).");
}

}  // namespace tilery::python
