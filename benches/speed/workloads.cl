// Each kernel stresses one thing that real kernels do. workloads.rs computes the same on the host.

#define TABLE 65536
#define GROUP 256

__attribute__((noinline)) uint stir(uint x, uint key) {
  x = (x ^ key) * 0x9e3779b1u;
  return x ^ x >> 15;
}

__attribute__((noinline)) uint stir_twice(uint x, uint key) { return stir(x, key) + stir(key, x >> 3); }

kernel void calls(global const uint *table, global uint *out) {
  uint x = get_global_id(0);
  for (uint round = 0; round < 48; round++) x = stir_twice(x, round);
  out[get_global_id(0)] = x;
}

// A prefix sum of each group, four times over.
kernel void barriers(global const uint *table, global uint *out) {
  local uint sums[GROUP];
  uint item = get_local_id(0), x = table[get_global_id(0) % TABLE];
  for (uint round = 0; round < 4; round++)
    for (uint distance = 1; distance < GROUP; distance *= 2) {
      sums[item] = x;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (item >= distance) x += sums[item - distance];
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  out[get_global_id(0)] = x;
}

// Collatz, with a load on one side so that the branch stays.
kernel void divergence(global const uint *table, global uint *out) {
  uint x = get_global_id(0) % 4096 + 1, sum = 0;
  while (x != 1)
    if (x & 1) {
      sum += table[x % TABLE];
      x = 3 * x + 1;
    } else {
      x /= 2;
    }
  out[get_global_id(0)] = sum;
}

kernel void gathers(global const uint *table, global uint *out) {
  uint x = get_global_id(0), sum = 0;
  for (uint round = 0; round < 64; round++) {
    x = table[(x + round) % TABLE];
    sum += x;
  }
  out[get_global_id(0)] = sum;
}
