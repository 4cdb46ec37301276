//===- CookToom.h - The transforms of F(m, r) -------------------*- C++ -*-===//
//
// Part of STAN, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The correlation of m + r - 1 data d with r taps g has the m outputs
//
//   A ((G g) * (B d))
//
// where * multiplies element by element, once for each interpolation point.
// All divisions are in A, so that B and G are exact in binary.
//
//===----------------------------------------------------------------------===//

#ifndef STAN_RUNTIME_KERNEL_COOKTOOM_H
#define STAN_RUNTIME_KERNEL_COOKTOOM_H

#include "runtime/kernel/Buffer.h"

namespace stan::winograd {

/// The finite points, of which a transform takes the first few. Its last point
/// is infinity. These round better than 0, 1, -1, 2 and -2.
STAN_FN constexpr double pointAt(int index) {
  constexpr double Finite[] = {0, 1, -1, 0.5, -2};
  return Finite[index];
}

/// G, which evaluates a polynomial of `Taps` coefficients at each point.
template <int Points, int Taps>
struct KernelMatrix {
  static constexpr int Rows = Points, Columns = Taps;
  STAN_FN static constexpr double at(int point, int power) {
    if (point == Points - 1)
      return power == Taps - 1 ? 1 : 0;
    double value = 1;
    for (int i = 0; i < power; ++i)
      value *= pointAt(point);
    return value;
  }
};

/// B. A row is the monic polynomial whose roots are the other finite points.
template <int Points>
struct DataMatrix {
  static constexpr int Rows = Points, Columns = Points;
  STAN_FN static constexpr double at(int point, int power) {
    double coefficients[Points] = {1};
    for (int root = 0; root < Points - 1; ++root)
      for (int i = Points - 1; i >= 0 && root != point; --i)
        coefficients[i] =
            (i > 0 ? coefficients[i - 1] : 0) - pointAt(root) * coefficients[i];
    return coefficients[power];
  }
};

/// A, with the denominators of Lagrange's interpolation.
template <int Points, int Outputs>
struct OutputMatrix {
  static constexpr int Rows = Outputs, Columns = Points;
  STAN_FN static constexpr double at(int power, int point) {
    double value = KernelMatrix<Points, Outputs>::at(point, power);
    for (int other = 0; other < Points - 1; ++other)
      if (point != other && point != Points - 1)
        value /= pointAt(point) - pointAt(other);
    return value;
  }
};

/// The column that starts the sum of a row: that of a one, if the row has any.
template <class Matrix>
STAN_FN constexpr int startOf(int row) {
  int start = 0;
  for (int column = 1; column < Matrix::Columns; ++column)
    if (Matrix::at(row, column) == 1 || Matrix::at(row, start) == 0)
      start = column;
  return start;
}

/// Zeros cost nothing, and ones no multiplication.
template <class Matrix, int Row, int Column, class Value>
STAN_FN void addTerm(Value &sum, const Value &term) {
  constexpr auto Factor = static_cast<float>(Matrix::at(Row, Column));
  constexpr int Start = startOf<Matrix>(Row);
  if constexpr (Column == Start || Factor == 0)
    return;
  else if constexpr (Factor == 1)
    sum = sum + term;
  else if constexpr (Factor == -1)
    sum = sum - term;
  else
    sum = sum + Factor * term;
}

template <class Matrix, int Row, class Value, int... Columns>
STAN_FN Value multiplyRow(const Value *in,
                          std::integer_sequence<int, Columns...> /*columns*/) {
  constexpr int Start = startOf<Matrix>(Row);
  constexpr auto Scale = static_cast<float>(Matrix::at(Row, Start));
  Value sum = in[Start];
  if constexpr (Scale != 1)
    sum = Scale * sum;
  (addTerm<Matrix, Row, Columns>(sum, in[Columns]), ...);
  return sum;
}

template <class Matrix, class Value, int... Rows>
STAN_FN void multiply(const Value *in, Value *out,
                      std::integer_sequence<int, Rows...> /*rows*/) {
  constexpr std::make_integer_sequence<int, Matrix::Columns> Columns;
  ((out[Rows] = multiplyRow<Matrix, Rows>(in, Columns)), ...);
}

/// Multiplies the square `read(i, j)` by `Matrix` along both axes, and only
/// then calls `write(i, j, value)`. The values may be vectors.
template <class Matrix>
STAN_FN void transform(auto read, auto write) {
  using Value = decltype(read(0, 0));
  constexpr std::make_integer_sequence<int, Matrix::Rows> Rows;
  Value half[Matrix::Columns][Matrix::Rows];
  Value in[Matrix::Columns];
  STAN_UNROLL
  for (int i = 0; i < Matrix::Columns; ++i) {
    STAN_UNROLL
    for (int j = 0; j < Matrix::Columns; ++j)
      in[j] = read(i, j);
    multiply<Matrix>(in, half[i], Rows);
  }
  STAN_UNROLL
  for (int j = 0; j < Matrix::Rows; ++j) {
    STAN_UNROLL
    for (int i = 0; i < Matrix::Columns; ++i)
      in[i] = half[i][j];
    Value out[Matrix::Rows];
    multiply<Matrix>(in, out, Rows);
    STAN_UNROLL
    for (int i = 0; i < Matrix::Rows; ++i)
      write(i, j, out[i]);
  }
}

} // namespace stan::winograd

#endif // STAN_RUNTIME_KERNEL_COOKTOOM_H
