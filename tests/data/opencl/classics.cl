// Four programs that upstream's compiler has built too, with the same kernel names and parameters.

kernel void vecadd(global const float *a, global const float *b, global float *sum) {
    size_t i = get_global_id(0);
    sum[i] = a[i] + b[i];
}

typedef struct { float north, east; } Place;

kernel void NearestNeighbor(global const Place *places, global float *distances, int count, float north, float east) {
    int i = get_global_id(0);
    if (i >= count) return;
    float up = north - places[i].north, across = east - places[i].east;
    distances[i] = sqrt(up * up + across * across);
}

typedef struct { int first_edge, edges; } Node;

// One level of a breadth-first search: the frontier marks its neighbours, which then become the frontier.
kernel void BFS_1(global const Node *nodes, global const int *targets, global char *in_frontier, global char *is_next,
                  global char *is_visited, global int *depth, int count) {
    int node = get_global_id(0);
    if (node >= count || !in_frontier[node]) return;
    in_frontier[node] = false;
    int first = nodes[node].first_edge, end = first + nodes[node].edges, next_depth = depth[node] + 1;
    for (int edge = first; edge < end; edge++) {
        int neighbour = targets[edge];
        if (is_visited[neighbour]) continue;
        depth[neighbour] = next_depth;
        is_next[neighbour] = true;
    }
}

kernel void BFS_2(global char *in_frontier, global char *is_next, global char *is_visited, global char *goes_on, int count) {
    int node = get_global_id(0);
    if (node >= count || !is_next[node]) return;
    in_frontier[node] = is_visited[node] = *goes_on = true;
    is_next[node] = false;
}

// One step of Gaussian elimination: the factor for each row below the pivot, and then the subtraction.
kernel void Fan1(global float *factors, global float *matrix, global float *sides, int size, int pivot) {
    int row = pivot + 1 + get_global_id(0);
    if (row < size) factors[row * size + pivot] = matrix[row * size + pivot] / matrix[pivot * size + pivot];
}

kernel void Fan2(global float *factors, global float *matrix, global float *sides, int size, int pivot) {
    int row = pivot + 1 + get_global_id(0), column = pivot + get_global_id(1);
    if (row >= size || column >= size) return;
    float factor = factors[row * size + pivot];
    matrix[row * size + column] -= factor * matrix[pivot * size + column];
    if (column == pivot) sides[row] -= factor * sides[pivot];
}
