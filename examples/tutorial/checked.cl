#define COLUMNS 64

// Multiplies a matrix by a vector. Each work-item computes one element of the result.
kernel void matvec(global const char *matrix, global const int *vector, global int *result) {
    local int shared[COLUMNS];
    uint item = get_local_id(0), row = get_global_id(0);
    if (item < COLUMNS) shared[item] = vector[item];
    barrier(CLK_LOCAL_MEM_FENCE);

    int sum = 0;
    for (uint column = 0; column < COLUMNS; column++)
        sum += matrix[row * COLUMNS + column] * shared[column];
    result[row] = sum;
}
