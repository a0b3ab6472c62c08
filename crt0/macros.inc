# Macros for people who write Ventus assembly. `build` puts them before every source, with one for each instruction.

# Starts a kernel, and records what it needs for the work-group scheduler: static local bytes for each group, private
# bytes for each work-item, and registers for each warp.
.macro kernel name:req, local=0, private=4096, vgprs=64, sgprs=64
    .pushsection .ventus.resource.\name, ""
    .2byte \vgprs, \sgprs, \local, \private
    .popsection
    .text
    .balign 4
    .globl \name
    .type \name, @function
\name:
.endm

# Names the `join` where the lanes of the next vector branches meet again.
.macro reconverge_at label:req, scratch=t1
.Lreconverge\@:
    auipc \scratch, %pcrel_hi(\label)
    setrpc zero, \scratch, %pcrel_lo(.Lreconverge\@)
.endm

# LLVM looks a bare name up only among the standard CSRs. In capitals, `csrr` is the instruction and not this macro.
.macro csrr rd:req, csr:req
    .irp name, TID, NUMW, NUMT, KNL, WGID, WID, LDS, PDS, GID_X, GID_Y, GID_Z, PRINT, RPC, standard
        .ifc \csr, CSR_\name
            CSRR \rd, (\csr)
            .exitm
        .endif
        .ifc \name, standard
            CSRR \rd, \csr
        .endif
    .endr
.endm

.macro fmv.s rd:req, rs:req
    fsgnj.s \rd, \rs, \rs
.endm

.macro fneg.s rd:req, rs:req
    fsgnjn.s \rd, \rs, \rs
.endm

.macro fabs.s rd:req, rs:req
    fsgnjx.s \rd, \rs, \rs
.endm

.macro vfneg.v vd:req, vs:req, vm
    vfsgnjn.vv \vd, \vs, \vs, \vm
.endm

.macro vfabs.v vd:req, vs:req, vm
    vfsgnjx.vv \vd, \vs, \vs, \vm
.endm

.macro vmfgt.vv vd:req, a:req, b:req, vm
    vmflt.vv \vd, \b, \a, \vm
.endm

.macro vmfge.vv vd:req, a:req, b:req, vm
    vmfle.vv \vd, \b, \a, \vm
.endm

# The standard short forms for the float CSRs, which LLVM ties to the F extension.
.macro __read_csr number, rd:req
    csrr \rd, \number
.endm

.macro __swap_csr instruction, number, first:req, second
    .ifb \second
        \instruction zero, \number, \first
    .else
        \instruction \first, \number, \second
    .endif
.endm

.macro frflags rd
    __read_csr 1, \rd
.endm

.macro frrm rd
    __read_csr 2, \rd
.endm

.macro frcsr rd
    __read_csr 3, \rd
.endm

.macro fsflags operands:vararg
    __swap_csr csrrw, 1, \operands
.endm

.macro fsflagsi operands:vararg
    __swap_csr csrrwi, 1, \operands
.endm

.macro fsrm operands:vararg
    __swap_csr csrrw, 2, \operands
.endm

.macro fsrmi operands:vararg
    __swap_csr csrrwi, 2, \operands
.endm

.macro fscsr operands:vararg
    __swap_csr csrrw, 3, \operands
.endm
