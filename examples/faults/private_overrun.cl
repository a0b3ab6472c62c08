// A function is told that a private array is longer than it is.

__attribute__((noinline)) void fill(int *list, int length) {
    for (int i = 0; i < length; i++) list[i] = i * i;  // blamed
}

kernel void faulty(global int *out) {
    int squares[8];
    fill(squares, 9);
    out[get_global_id(0)] = squares[get_local_id(0) % 8];
}

kernel void mended(global int *out) {
    int squares[8];
    fill(squares, 8);
    out[get_global_id(0)] = squares[get_local_id(0) % 8];
}
