// A 2-D convolution with a square filter. The launch has the image's shape, and the edges repeat.
kernel void conv(global const int *image, constant int *filter, int side, global int *result) {
    int x = get_global_id(0), width = get_global_size(0);
    int y = get_global_id(1), height = get_global_size(1);
    int sum = 0;
    for (int j = 0; j < side; j++) {
        int row = clamp(y + j - side / 2, 0, height - 1);
        for (int i = 0; i < side; i++) {
            int column = clamp(x + i - side / 2, 0, width - 1);
            sum += image[row * width + column] * filter[j * side + i];
        }
    }
    result[y * width + x] = sum;
}
