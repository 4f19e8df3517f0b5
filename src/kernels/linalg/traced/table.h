#pragma once

#include <algorithm>
#include <vector>

#include "kernels/linalg/traced/real.h"

TILERY_BEGIN_SOLVERS

/// A row-major matrix that holds its elements.
template <class E>
struct Table {
  Table(int rows, int columns)
      : rows(rows), columns(columns), cells(static_cast<std::size_t>(rows) * columns) {}

  E& operator()(int i, int j) { return cells[i * columns + j]; }
  const E& operator()(int i, int j) const { return cells[i * columns + j]; }

  /// Calls `visit(i, j)` for each cell, in order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (int cell = 0; cell < rows * columns; ++cell) visit(cell / columns, cell % columns);
  }

  /// The first row becomes the last.
  void turn() { std::rotate(cells.begin(), cells.begin() + columns, cells.end()); }

  Table transposed() const {
    Table result(columns, rows);
    for_each([&](int i, int j) { result(j, i) = (*this)(i, j); });
    return result;
  }

  int rows;
  int columns;
  std::vector<E> cells;
};

/// Its code is there once.
template <class Step>
void repeat_times(int count, const Step& step) {
  if (count == 1) return step();
  Exponent left(count);
  const auto counted = [&] {
    step();
    left = left - Exponent(1);
    return (Exponent(0) < left).value;
  };
  Trace::current().repeat_while(Flag(true).value, counted, count);
}

/// Calls `visit` when each row of the `tables` in turn is their first. That compiles quickly,
/// but each step moves all the cells.
template <class Visit, class First, class... Others>
void in_a_ring(int rounds, const Visit& visit, First& first, Others&... others) {
  repeat_times(rounds * first.rows, [&] {
    visit();
    first.turn();
    (others.turn(), ...);
  });
}

template <class E>
void trade_if(const Flag& condition, E& a, E& b) {
  const E first = a;
  a = pick(condition, b, a);
  b = pick(condition, first, b);
}

TILERY_END_SOLVERS
