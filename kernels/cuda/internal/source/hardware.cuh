// The instructions that C++ has no spelling for. The PTX manual describes each.

// keepInRegisters stops the compiler from working the values out again at each use.
inline void keepInRegisters(Index& a, Index& b) { asm volatile("" : "+r"(a), "+r"(b)); }

inline unsigned sharedAddress(Index offset) { return unsigned(__cvta_generic_to_shared(shared)) + offset; }

#if __CUDA_ARCH__ < 800

inline void copyAsync(Index to, const void* from, bool present) {
  store(inShared<float>(to), present ? load<4>(static_cast<const float*>(from)) : Vec<4>{});
}
inline void commitCopies() {}
template <int Pending> void awaitCopies() {}

#else

// copyAsync starts to copy 16 bytes to shared memory. If they are not present, it reads nothing and writes zeros.
inline void copyAsync(Index to, const void* from, bool present) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(sharedAddress(to)), "l"(from), "r"(present ? 16 : 0) : "memory");
}

inline void commitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// awaitCopies waits for all but this thread's newest groups of copies.
template <int Pending> void awaitCopies() { asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory"); }

#endif

// toTF32 rounds to nearest. Tensor cores only drop the low 13 bits, which would bias a long sum.
inline unsigned toTF32(float x) {
  unsigned rounded;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(x));
  return rounded;
}

// Fragment is a thread's share of 16 lines of a matrix, 32 bytes deep, as mma takes its A.
struct Fragment {
  unsigned r[4];
};

// loadMatrices loads four matrices of eight 16-byte rows. Each thread of the warp names one row.
template <bool Transposed> Fragment loadMatrices(Index row) {
  Fragment f;
#define LDMATRIX(form)                                                                   \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(f.r[0]), "=r"(f.r[1]), "=r"(f.r[2]), "=r"(f.r[3])                 \
               : "r"(sharedAddress(row))                                                \
               : "memory")
  if constexpr (Transposed) {
    LDMATRIX(".trans");
  } else {
    LDMATRIX("");
  }
  return f;
}

// loadTwoMatrices takes the rows that the first 16 threads name.
inline void loadTwoMatrices(unsigned (&r)[2], Index row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];" : "=r"(r[0]), "=r"(r[1]) : "r"(sharedAddress(row)) : "memory");
}

// mma adds to c the product of 16 lines of A and 8 of B, all spread over a warp.
template <class T> void mma(float (&c)[4], Fragment a, unsigned b0, unsigned b1) {
#define MMA(form)                                                                             \
  asm("mma.sync.aligned." form ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                       \
      : "r"(a.r[0]), "r"(a.r[1]), "r"(a.r[2]), "r"(a.r[3]), "r"(b0), "r"(b1))
  if constexpr (sizeof(T) == 2) {
    MMA("m16n8k16.row.col.f32.bf16.bf16");
  } else {
    MMA("m16n8k8.row.col.f32.tf32.tf32");
  }
}

inline float fastExp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
