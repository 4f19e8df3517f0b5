// Moving elements 16 bytes at a time.
#pragma once

#include "kernels/linalg/gpu/solvers.cuh"

namespace tilery::linalg {

template <class E>
struct alignas(16) Packet {
  static constexpr int size = 16 / sizeof(E);
  static constexpr int parts = Parts<E>::count;

  RealOf<E> reals[size * parts];

  TILERY_SOLVER E get(int i) const {
    return element<E>(reals[i * parts], reals[i * parts + parts - 1]);
  }
  TILERY_SOLVER void set(int i, E x) {
    reals[i * parts + parts - 1] = imag(x);
    reals[i * parts] = real(x);
  }
};

template <class E>
TILERY_SOLVER Packet<E>& packet_at(E* place) {
  return *reinterpret_cast<Packet<E>*>(place);
}

/// Fills `to` from packets that are `gap` elements apart.
template <class E, int Count>
TILERY_SOLVER void load_packets(E (&to)[Count], E* from, int gap = Packet<E>::size) {
  constexpr int size = Packet<E>::size;
#pragma unroll
  for (int p = 0; p < Count / size; ++p) {
    const Packet<E> packet = packet_at(from + p * gap);
#pragma unroll
    for (int i = 0; i < size; ++i) to[p * size + i] = packet.get(i);
  }
}

template <class E, int Count>
TILERY_SOLVER void store_packets(const E (&from)[Count], E* to, int gap = Packet<E>::size) {
  constexpr int size = Packet<E>::size;
#pragma unroll
  for (int p = 0; p < Count / size; ++p) {
    Packet<E> packet;
#pragma unroll
    for (int i = 0; i < size; ++i) packet.set(i, from[p * size + i]);
    packet_at(to + p * gap) = packet;
  }
}

/// From global to shared memory. It has arrived after `finish_copies` and a barrier.
template <class E>
TILERY_SOLVER void start_copy(Packet<E>& to, const Packet<E>& from) {
#if __CUDA_ARCH__ >= 800
  const auto place = static_cast<unsigned>(__cvta_generic_to_shared(&to));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(place), "l"(&from) : "memory");
#else
  to = from;
#endif
}

TILERY_SOLVER void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace tilery::linalg
