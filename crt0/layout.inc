# The kernel metadata block, which the driver puts at CSR_KNL. Sizes and offsets have a word for each of x, y and z.
.equ KNL_ENTRY, 0
.equ KNL_ARGUMENTS, 4
.equ KNL_WORK_DIM, 8
.equ KNL_GLOBAL_SIZE, 12
.equ KNL_LOCAL_SIZE, 24
.equ KNL_GLOBAL_OFFSET, 36

# From ABI generation G3: each warp's stack. From G4: where the stacks start, a work-item's private memory, and where
# its stack starts in that.
.equ KNL_STACK_BYTES, 56
.equ KNL_STACK_OFFSET, 60
.equ KNL_PRIVATE_BYTES, 64
.equ KNL_PRIVATE_STACK_OFFSET, 68

.equ STACK_BYTES_PER_WARP, 1024

# What a barrier orders.
.equ CLK_LOCAL_MEM_FENCE, 1
.equ CLK_GLOBAL_MEM_FENCE, 2
