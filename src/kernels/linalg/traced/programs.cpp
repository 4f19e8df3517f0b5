#include "kernels/linalg/traced/programs.h"

#include "kernels/linalg/portable/factors.h"
#include "kernels/linalg/portable/small.h"
#include "kernels/linalg/traced/elimination.h"

TILERY_BEGIN_SOLVERS

/// The inputs and outputs of the program that is being traced, on elements of type `E`.
template <class E>
class Ports {
 public:
  using Element = E;

  Table<E> input(int rows, int columns) {
    Table<E> a(rows, columns);
    for (E& x : a.cells) {
      const RealOf<E> re = trace_.input(RealOf<E>::type);
      x = is_complex<E> ? element<E>(re, trace_.input(RealOf<E>::type)) : element<E>(re);
    }
    return a;
  }

  void output(scalar::Value x) { outputs_.push_back(x); }

  template <class Element>
  void output(const Element& x) {
    output(real(x).value);
    if (is_complex<Element>) output(imag(x).value);
  }

  /// `at(i, j)`, or its transpose.
  template <class At>
  void output(int rows, int columns, const At& at, bool is_transposed = false) {
    for (int cell = 0; cell < rows * columns; ++cell) {
      output(is_transposed ? at(cell % rows, cell / rows) : at(cell / columns, cell % columns));
    }
  }

  void output(const Solved<E>& solved) {
    output(solved.result.rows, solved.result.columns, solved.result);
    output(solved.has_failed);
  }

  scalar::Program finish() const { return trace_.finish(outputs_); }

 private:
  Trace trace_;
  scalar::Values outputs_;
};

/// The program that `write(ports)` records.
template <class Write>
scalar::Program traced(DType dtype, const Write& write) {
  const auto with = [&]<class E>(Ports<E> ports) {
    write(ports);
    return ports.finish();
  };
  if (dtype == float32) return with(Ports<Traced<float>>());
  if (dtype == float64) return with(Ports<Traced<double>>());
  if (dtype == complex64) return with(Ports<Complex<Traced<float>>>());
  return with(Ports<Complex<Traced<double>>>());
}

/// Registers take no index that depends on the data, so this team of one moves the values and
/// vectors to their places.
struct Sorter : Alone {};

/// Neighbours trade places in `n` rounds, which keeps equal values in their order.
template <class E>
void put_in_order(Sorter /*team*/, int n, const Workspace<E>& work) {
  constexpr int max_unrolled_rounds = 4;
  const auto take_rounds = [&](int count) {
    for (int round = 0; round < count; ++round) {
      for (int j = round % 2; j + 1 < n; j += 2) {
        const Flag descends = work.values[j + 1] < work.values[j];
        trade_if(descends, work.values[j], work.values[j + 1]);
        for (int i = 0; work.v.data != nullptr && i < n; ++i)
          trade_if(descends, work.v(i, j), work.v(i, j + 1));
      }
    }
  };
  if (n <= max_unrolled_rounds) return take_rounds(n);
  repeat_times((n + 1) / 2, [&] { take_rounds(2); });
}

template <class E>
void trace_eigh(Ports<E>& ports, int n, const EighRequest& request) {
  const Table<E> a = ports.input(n, n);
  std::vector<RealOf<E>> memory(real_count(n, Parts<E>::count, request.form));
  const Workspace<E> work(memory.data(), n, request.form);
  for_each_lower(Alone{}, n,
                 [&](int i, int j) { work.a(i, j) = request.is_upper ? conj(a(j, i)) : a(i, j); });
  solve_small<1>(Sorter{}, n, work, request.form, request.tolerance, request.max_sweeps);
  for (int j = 0; j < n; ++j) ports.output(work.values[j]);
  if (request.form.wants_vectors) ports.output(n, n, work.v);
  if (!request.wants_report) return;
  ports.output(convert(work.report[0].value, scalar::Type::u8));
  ports.output(convert(work.report[1].value, scalar::Type::i32));
}

/// A matrix, factored.
template <class E>
struct Factors {
  Factors(const Table<E>& a, FactorForm form)
      : memory(form.elements()), space(memory.data(), form) {
    a.for_each([&](int i, int j) { space.left(i, j) = a(i, j); });
    factor_small(Alone{}, form, space);
  }

  std::vector<E> memory;
  FactorSpace<E> space;
};

/// A wide matrix has the factors of its transpose, transposed and in the other order.
template <class E>
void trace_svd(Ports<E>& ports, const Table<E>& given, bool wants_vectors, bool is_full) {
  const bool is_wide = given.rows < given.columns;
  const Table<E> a = is_wide ? given.transposed() : given;
  const int left_columns = !wants_vectors ? 0 : is_full ? a.rows : a.columns;
  const FactorForm form{a.rows, a.columns, left_columns, true};
  const Factors<E> factors(a, form);
  const auto output_left = [&] { ports.output(a.rows, left_columns, factors.space.left, is_wide); };
  const auto output_right = [&] {
    ports.output(form.right_rows(), a.columns, factors.space.right, is_wide);
  };
  is_wide ? output_right() : output_left();
  for (int j = 0; j < a.columns; ++j) ports.output(real(factors.space.values[j]));
  is_wide ? output_left() : output_right();
}

TILERY_END_SOLVERS

namespace tilery::linalg {

scalar::Program eigh_program(DType dtype, int n, const EighRequest& request) {
  return plain::traced(dtype, [&](auto& ports) { plain::trace_eigh(ports, n, request); });
}

scalar::Program qr_program(DType dtype, int rows, int columns, int inner, bool wants_q) {
  return plain::traced(dtype, [&](auto& ports) {
    const plain::Factors factors(ports.input(rows, columns), {rows, columns, inner, false});
    ports.output(inner, columns, factors.space.right);
    if (wants_q) ports.output(rows, inner, factors.space.left);
  });
}

scalar::Program svd_program(DType dtype, int rows, int columns, bool wants_vectors, bool is_full) {
  return plain::traced(dtype, [&](auto& ports) {
    plain::trace_svd(ports, ports.input(rows, columns), wants_vectors, is_full);
  });
}

scalar::Program solve_program(DType dtype, int n, int sides) {
  return plain::traced(dtype, [&](auto& ports) {
    const auto a = ports.input(n, n);
    ports.output(plain::solve(a, sides > 0 ? std::optional(ports.input(n, sides)) : std::nullopt));
  });
}

scalar::Program determinant_program(DType dtype, int n, bool as_logarithm) {
  return plain::traced(dtype, [&](auto& ports) {
    const auto [value, logarithm] = plain::determinant(ports.input(n, n), as_logarithm);
    ports.output(value);
    if (as_logarithm) ports.output(logarithm);
  });
}

scalar::Program cholesky_program(DType dtype, int n) {
  return plain::traced(dtype,
                       [&](auto& ports) { ports.output(plain::cholesky(ports.input(n, n))); });
}

}  // namespace tilery::linalg
