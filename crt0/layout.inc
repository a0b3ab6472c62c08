# The kernel metadata block, which the driver puts at CSR_KNL. Sizes and offsets have a word for each of x, y and z.
.equ KNL_ENTRY, 0
.equ KNL_ARGUMENTS, 4
.equ KNL_WORK_DIM, 8
.equ KNL_GLOBAL_SIZE, 12
.equ KNL_LOCAL_SIZE, 24
.equ KNL_GLOBAL_OFFSET, 36

.equ STACK_BYTES_PER_WARP, 1024

# What a barrier orders.
.equ CLK_LOCAL_MEM_FENCE, 1
.equ CLK_GLOBAL_MEM_FENCE, 2
