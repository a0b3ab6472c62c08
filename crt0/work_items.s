# OpenCL's work-item functions, from the CSRs and the metadata block. Each takes its dimension, if any, in v0, returns
# in v0, and changes only v0 to v4 and t0 to t2. None branches or uses the stack, so lanes may ask for different
# dimensions. A dimension above 2 has size 1 and id 0.

# Each has its plain name and the one that an OpenCL C compiler gives it. The linker drops those that are not called.
.macro function name, mangled
    .section .ventus.library.\name, "ax"
    .weak \name, \mangled
    .type \name, @function
\name:
\mangled:
.endm

# \to = the word of the metadata block's \triple for the dimension in v0, or \otherwise. Changes v4 and t0.
.macro load_for_dimension to, triple, otherwise
    csrr t0, CSR_KNL
    vmsleu.vi v4, v0, 2
    vmul.vv \to, v0, v4
    vsll.vi \to, \to, 2
    vadd.vx \to, \to, t0
    vlw12.v \to, \triple (\to)
    .if \otherwise
        vadd.vi \to, \to, -\otherwise
    .endif
    vmul.vv \to, \to, v4
    .if \otherwise
        vadd.vi \to, \to, \otherwise
    .endif
.endm

# \to += \scalar in the lanes where v0 is \dimension. Changes v4.
.macro add_in_dimension to, dimension, scalar
    vmseq.vi v4, v0, \dimension
    vmacc.vx \to, \scalar, v4
.endm

.macro local_linear_id to
    csrr t0, CSR_TID
    vid.v \to
    vadd.vx \to, \to, t0
.endm

# v1 = the local id and v2 = the local size, for the dimension in v0.
.macro local_id
    load_for_dimension v2, KNL_LOCAL_SIZE, 1
    lw t1, KNL_LOCAL_SIZE(t0)
    lw t2, KNL_LOCAL_SIZE + 4(t0)
    mul t2, t2, t1
    addi t1, t1, -1
    addi t2, t2, -1
    vmv.v.i v3, 1                       # how many work-items one step in this dimension spans
    add_in_dimension v3, 1, t1
    add_in_dimension v3, 2, t2
    local_linear_id v1
    vdivu.vv v1, v1, v3
    vremu.vv v1, v1, v2
.endm

.macro group_id to
    vmv.v.i \to, 0
    .irp dimension, 0, 1, 2
        csrr t1, (CSR_GID_X + \dimension)
        add_in_dimension \to, \dimension, t1
    .endr
.endm

.macro return_from register
    vmv.v.v v0, \register
    ret
.endm

.macro return_csr number
    csrr t0, \number
    vmv.v.x v0, t0
    ret
.endm

# CSR_NUMT counts only a partial warp's real lanes on some hardware, but vsetvli always gives the width.
.macro warp_width to
    li \to, 32
    vsetvli \to, \to, e32, m1, ta, ma
.endm

function get_work_dim, _Z12get_work_dimv
    csrr t0, CSR_KNL
    lw t0, KNL_WORK_DIM(t0)
    vmv.v.x v0, t0
    ret

function get_global_size, _Z15get_global_sizej
    load_for_dimension v0, KNL_GLOBAL_SIZE, 1
    ret

function get_local_size, _Z14get_local_sizej
    load_for_dimension v0, KNL_LOCAL_SIZE, 1
    ret

function get_enqueued_local_size, _Z23get_enqueued_local_sizej
    j get_local_size

function get_global_offset, _Z17get_global_offsetj
    load_for_dimension v0, KNL_GLOBAL_OFFSET, 0
    ret

function get_num_groups, _Z14get_num_groupsj
    load_for_dimension v1, KNL_GLOBAL_SIZE, 1
    load_for_dimension v2, KNL_LOCAL_SIZE, 1
    vdivu.vv v0, v1, v2
    ret

function get_group_id, _Z12get_group_idj
    group_id v1
    return_from v1

function get_local_id, _Z12get_local_idj
    local_id
    return_from v1

function get_global_id, _Z13get_global_idj
    local_id
    group_id v3
    vmacc.vv v1, v2, v3
    load_for_dimension v0, KNL_GLOBAL_OFFSET, 0
    vadd.vv v0, v0, v1
    ret

function get_local_linear_id, _Z19get_local_linear_idv
    local_linear_id v0
    ret

# The global offset plays no part in it.
function get_global_linear_id, _Z20get_global_linear_idv
    local_linear_id v1
    csrr t0, CSR_KNL
    vmv.v.i v0, 0
    vmv.v.i v3, 1                       # how many work-items one step in this dimension spans
    .irp dimension, 0, 1, 2
        lw t1, KNL_LOCAL_SIZE + 4 * \dimension(t0)
        vremu.vx v2, v1, t1
        vdivu.vx v1, v1, t1
        csrr t2, (CSR_GID_X + \dimension)
        mul t2, t2, t1
        vadd.vx v2, v2, t2
        vmacc.vv v0, v2, v3
        lw t1, KNL_GLOBAL_SIZE + 4 * \dimension(t0)
        vmul.vx v3, v3, t1
    .endr
    ret

# A sub-group is a warp.
function get_sub_group_id, _Z16get_sub_group_idv
    return_csr CSR_WID

function get_num_sub_groups, _Z18get_num_sub_groupsv
    return_csr CSR_NUMW

function get_enqueued_num_sub_groups, _Z27get_enqueued_num_sub_groupsv
    return_csr CSR_NUMW

function get_sub_group_local_id, _Z22get_sub_group_local_idv
    vid.v v0
    ret

function get_max_sub_group_size, _Z22get_max_sub_group_sizev
    warp_width t0
    vmv.v.x v0, t0
    ret

function get_sub_group_size, _Z18get_sub_group_sizev
    csrr t0, CSR_KNL
    lw t1, KNL_LOCAL_SIZE(t0)
    lw t2, KNL_LOCAL_SIZE + 4(t0)
    mul t1, t1, t2
    lw t2, KNL_LOCAL_SIZE + 8(t0)
    mul t1, t1, t2
    csrr t2, CSR_TID
    sub t1, t1, t2
    vmv.v.x v0, t1
    warp_width t0
    vminu.vx v0, v0, t0
    ret
