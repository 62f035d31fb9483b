// CUDA's built-ins, as g++ sees them when it compiles a kernel for the stand-in.
#pragma once

using size_t = unsigned long;

struct StandInIndex {
  unsigned x;
};

extern "C" {
// They are constant for any one fibre.
StandInIndex standInThread() __attribute__((const));
StandInIndex standInBlock() __attribute__((const));
StandInIndex standInThreads() __attribute__((const));
void __syncthreads();
float __shfl_xor_sync(unsigned mask, float x, unsigned distance);
void standInCopyAsync(float* to, const float* from, unsigned words, bool present);
void standInCommit();
void standInAwait(int pending);
void standInMma(float* c, const unsigned* a, const unsigned* b);
}

#ifdef __CUDA_ARCH__

#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx standInThread()
#define blockIdx standInBlock()
#define blockDim standInThreads()

#define __expf __builtin_expf
#define exp __builtin_exp
#define erfcf __builtin_erfcf
#define logf __builtin_logf
#define sinf __builtin_sinf
#define cosf __builtin_cosf
#define sqrtf __builtin_sqrtf
#define fabsf __builtin_fabsf
#define fminf __builtin_fminf
#define fmaxf __builtin_fmaxf
inline float sinpif(float x) { return __builtin_sin(3.141592653589793 * x); }
inline float cospif(float x) { return __builtin_cos(3.141592653589793 * x); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __ddiv_rn(double a, double b) { return a / b; }
#define __fma_rn __builtin_fma
#define __dsqrt_rn __builtin_sqrt
#define floor __builtin_floor
inline unsigned __umulhi(unsigned a, unsigned b) { return size_t(a) * b >> 32; }

#if __CUDA_ARCH__ >= 800
template <unsigned N> void copyAsync(float* to, const float* from, bool present) { standInCopyAsync(to, from, N, present); }
inline void commitCopies() { standInCommit(); }
template <int Pending> void awaitCopies() { standInAwait(Pending); }
inline void mma(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) { standInMma(c, a, b); }
#endif

template <class... Args> constexpr int standInCount(void (*)(Args...)) { return sizeof...(Args); }

#endif
