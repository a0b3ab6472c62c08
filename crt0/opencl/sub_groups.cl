// The sub-group functions that are made of shuffles. The compiler itself provides the shuffle, through local memory.

#define FUNCTION __attribute__((overloadable, always_inline))

#define SHUFFLES(T) \
    T FUNCTION intel_sub_group_shuffle_xor(T x, uint mask) { \
        return intel_sub_group_shuffle(x, get_sub_group_local_id() ^ mask); \
    } \
    T FUNCTION intel_sub_group_shuffle_down(T current, T next, uint by) { \
        uint width = get_max_sub_group_size(), lane = get_sub_group_local_id() + by; \
        T near = intel_sub_group_shuffle(current, lane), far = intel_sub_group_shuffle(next, lane - width); \
        return lane < width ? near : far; \
    } \
    T FUNCTION intel_sub_group_shuffle_up(T previous, T current, uint by) { \
        return intel_sub_group_shuffle_down(previous, current, get_max_sub_group_size() - by); \
    }
#define VECTOR_SHUFFLES(T) SHUFFLES(T##2) SHUFFLES(T##3) SHUFFLES(T##4) SHUFFLES(T##8) SHUFFLES(T##16)

// Each round doubles the stretch of lanes that a lane has combined. A lane with none so far below it reads itself,
// since lanes that read one word are served one at a time.
#define COLLECTIVES(T, OPERATION, COMBINE, IDENTITY) \
    T FUNCTION sub_group_scan_inclusive_##OPERATION(T x) { \
        uint lane = get_sub_group_local_id(); \
        _Pragma("unroll") for (uint stretch = 1; stretch < 32; stretch *= 2) { \
            T combined = COMBINE(intel_sub_group_shuffle(x, min(lane - stretch, lane)), x); \
            x = lane >= stretch ? combined : x; \
        } \
        return x; \
    } \
    T FUNCTION sub_group_scan_exclusive_##OPERATION(T x) { \
        uint lane = get_sub_group_local_id(); \
        T before = intel_sub_group_shuffle(sub_group_scan_inclusive_##OPERATION(x), min(lane - 1, lane)); \
        return lane > 0 ? before : IDENTITY; \
    } \
    T FUNCTION sub_group_reduce_##OPERATION(T x) { \
        return sub_group_broadcast(sub_group_scan_inclusive_##OPERATION(x), get_sub_group_size() - 1); \
    }

#define ADD(a, b) ((a) + (b))
#define SUB_GROUP(T, MIN, MAX, LEAST, MOST) \
    SHUFFLES(T) COLLECTIVES(T, add, ADD, 0) COLLECTIVES(T, min, MIN, MOST) COLLECTIVES(T, max, MAX, LEAST)

SUB_GROUP(int, min, max, INT_MIN, INT_MAX)
SUB_GROUP(uint, min, max, 0, UINT_MAX)
SUB_GROUP(long, min, max, LONG_MIN, LONG_MAX)
SUB_GROUP(ulong, min, max, 0, ULONG_MAX)
SUB_GROUP(float, fmin, fmax, -INFINITY, INFINITY)
SUB_GROUP(double, fmin, fmax, -INFINITY, INFINITY)
VECTOR_SHUFFLES(int)
VECTOR_SHUFFLES(uint)
VECTOR_SHUFFLES(float)
