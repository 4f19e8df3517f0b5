#pragma once

#include "core/dtype.h"
#include "tilery/elementwise.h"

namespace tilery::ops {

inline bool is_complex(const Tensor& x) { return kind_of(x.dtype()) == Kind::complex; }

/// `x` itself unless it is complex, so that it stays a view of what is stored.
inline Tensor conjugate(const Tensor& x) { return is_complex(x) ? conj(x) : x; }

/// Smooth at 0, unlike the magnitude.
inline Tensor squared_magnitude(const Tensor& x) {
  return is_complex(x) ? add(square(real(x)), square(imag(x))) : square(x);
}

}  // namespace tilery::ops
