# What the instruction macros are made of. They are generated from isa/: each reads an operand into .Lvalue, moves its
# bits into .Lword, and emits that. .Lv_NAME, .Lx_NAME, .Lrm_NAME and .Lcsr_NAME hold a name's number.

.macro __vector name
    .set .Lvalue, 0
    .ifdef .Lv_\name
        .set .Lvalue, .Lv_\name
    .else
        .error "`\name` is not one of v0 to v31 (regext reaches the others)"
    .endif
.endm

.macro __scalar name
    .set .Lvalue, 0
    .ifdef .Lx_\name
        .set .Lvalue, .Lx_\name
    .else
        .error "`\name` is not one of x0 to x31 (floats live there too; regext reaches the others)"
    .endif
.endm

.macro __rounding name=dyn
    .ifdef .Lrm_\name
        .set .Lvalue, .Lrm_\name
    .else
        .error "`\name` is not a rounding mode"
    .endif
.endm

.macro __csr name
    .ifdef ".Lcsr_\name"
        .set .Lvalue, ".Lcsr_\name"
    .else
        __immediate 0, 4095, \name
    .endif
.endm

.macro __mask name
    .set .Lvalue, 1
    .ifc \name, v0.t
        .set .Lvalue, 0
    .else
        .ifnb \name
            .error "expected v0.t or nothing in place of `\name`"
        .endif
    .endif
.endm

.macro __immediate least, most, value
    .set .Lvalue, \value
    .if .Lvalue < \least || .Lvalue > \most
        .error "the immediate must be from \least to \most"
    .endif
.endm

# Upstream writes unused registers first, as in `barrier x0, x0, 1`.
.macro __last_immediate least, most, first=0, second, third
    .ifb \third
        __immediate \least, \most, \first
    .else
        __immediate \least, \most, \third
    .endif
.endm

# Reads `8(v2)`, or an expression and `(v2)`, into .Loffset and .Lbase. A macro cannot split a token, so the first form
# is taken apart one character at a time.
.macro __address first, second
    .ifb \second
        __scan_address \first
    .else
        __scan_address \second
        .set .Loffset, \first
    .endif
.endm

.macro __scan_address text
    .set .Lnumber, 0
    .set .Lradix, 10
    .set .Lsign, 1
    .set .Lpart, 0                      # 0 in the offset, 1 after `(`, 2 after `(v`, 3 after `)`, 4 when malformed
    .set .Loffset, 0
    .set .Lbase, 0
    .irpc c, "\text"
        __scan_character '\c'
    .endr
    .if .Lpart != 3 || .Lbase > 31
        .error "expected an address such as 8(v2); an expression needs a space after it, as in `4 * N (v2)`"
    .endif
.endm

.macro __scan_character code
    .set .Llower, \code | 32
    .if \code == '"'                    # some assemblers pass on the quotes
    .elseif .Lpart == 0 && \code == '-' && .Lnumber == 0
        .set .Lsign, -.Lsign
    .elseif .Lpart == 0 && .Llower == 'x' && .Lnumber == 0
        .set .Lradix, 16
    .elseif (.Lpart == 0 || .Lpart == 2) && \code >= '0' && \code <= '9' && .Lnumber < 0x10000
        .set .Lnumber, .Lnumber * .Lradix + \code - '0'
    .elseif .Lradix == 16 && .Llower >= 'a' && .Llower <= 'f' && .Lnumber < 0x10000
        .set .Lnumber, .Lnumber * 16 + .Llower - 'a' + 10
    .elseif .Lpart == 0 && \code == '('
        .set .Loffset, .Lsign * .Lnumber
        .set .Lnumber, 0
        .set .Lradix, 10
        .set .Lpart, 1
    .elseif .Lpart == 1 && \code == 'v'
        .set .Lpart, 2
    .elseif .Lpart == 2 && \code == ')'
        .set .Lbase, .Lnumber
        .set .Lpart, 3
    .else
        .set .Lpart, 4
    .endif
.endm

.macro __place in_word, width, in_value
    .set .Lword, .Lword | (((.Lvalue >> \in_value) & ((1 << \width) - 1)) << \in_word)
.endm

# Only an instruction that LLVM knows gets a source line, so a `nop` holds the place and the linker overwrites it.
.macro __emit target
    .reloc ., R_RISCV_32, .Lword
    .ifnb \target
        .reloc ., R_RISCV_BRANCH, \target
    .endif
    nop
.endm
