// The instructions that C++ has no spelling for. The tests' stand-in supplies its own.

// keepInRegisters stops the compiler from working the values out again at each use.
inline void keepInRegisters(Index& a, Index& b) { asm volatile("" : "+r"(a), "+r"(b)); }

#if __CUDA_ARCH__ < 800

template <Index N> void copyAsync(float* to, const float* from, bool present) {
  store<N>(to, nullptr, 0, present ? load<N>(from) : Vec<N>{});
}
inline void commitCopies() {}
template <int Pending> void awaitCopies() {}
void mma(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]);  // never instantiated

#elif defined(__CUDACC__)

// copyAsync starts to copy N words to shared memory, or zeros if they are not present.
template <Index N> void copyAsync(float* to, const float* from, bool present) {
  unsigned address = __cvta_generic_to_shared(to), bytes = present ? 4 * N : 0;
  if constexpr (N == 4) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(address), "l"(from), "r"(bytes) : "memory");
  }
}

inline void commitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// awaitCopies waits for all but this thread's newest groups of copies.
template <int Pending> void awaitCopies() { asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory"); }

// mma adds the product of a 16×8 and an 8×8 matrix, spread over a warp, to c.
inline void mma(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

#endif
