// The built-in functions of OpenCL C 1.2 that libclc leaves to its own headers, or lacks.

#define FUNCTION __attribute__((overloadable, always_inline))
#define EACH_VECTOR(DEFINE, T) DEFINE(T##2) DEFINE(T##3) DEFINE(T##4) DEFINE(T##8) DEFINE(T##16)

#define MAD_HI(T) T FUNCTION mad_hi(T a, T b, T c) { return mul_hi(a, b) + c; }
// clang declares no overload of a function that the source has declared, so those that these call are repeated.
#define SMOOTHSTEP(T) \
    T FUNCTION smoothstep(T, T, T); \
    T FUNCTION smoothstep(double low, double high, T x) { return smoothstep((T)low, (T)high, x); }

// A vector of three is copied as one of four.
#define COPIES(T, TO, FROM) \
    event_t FUNCTION async_work_group_copy(TO T##4 *, const FROM T##4 *, size_t, event_t); \
    event_t FUNCTION async_work_group_strided_copy(TO T##4 *, const FROM T##4 *, size_t, size_t, event_t); \
    event_t FUNCTION async_work_group_copy(TO T##3 *to, const FROM T##3 *from, size_t count, event_t event) { \
        return async_work_group_copy((TO T##4 *)to, (const FROM T##4 *)from, count, event); \
    } \
    event_t FUNCTION async_work_group_strided_copy( \
        TO T##3 *to, const FROM T##3 *from, size_t count, size_t stride, event_t event) { \
        return async_work_group_strided_copy((TO T##4 *)to, (const FROM T##4 *)from, count, stride, event); \
    }
#define TRANSFERS(T) \
    COPIES(T, local, global) COPIES(T, global, local) void FUNCTION prefetch(const global T##3 *from, size_t count) {}

#define INTEGER(T) MAD_HI(T) EACH_VECTOR(MAD_HI, T) TRANSFERS(T)
INTEGER(char)
INTEGER(uchar)
INTEGER(short)
INTEGER(ushort)
INTEGER(int)
INTEGER(uint)
INTEGER(long)
INTEGER(ulong)
TRANSFERS(float)
TRANSFERS(double)
EACH_VECTOR(SMOOTHSTEP, double)
