/* The memory layout of a Ventus program. The hardware starts every warp at 0x80000000. */

OUTPUT_ARCH(riscv)
ENTRY(_start)

MEMORY {
    image (rwx) : ORIGIN = 0x80000000, LENGTH = 256M
}

SECTIONS {
    /* Only the metadata block refers to a kernel, so all of the user's code is kept. */
    .text : {
        *(.ventus.start)
        KEEP(*(.text .text.*))
        *(.ventus.library.*)
    } > image

    /* Upstream's Spike looks for this to learn that the launch is over. */
    .tohost : ALIGN(4096) { *(.tohost) } > image

    .rodata : ALIGN(4096) { KEEP(*(.rodata .rodata.* .srodata .srodata.*)) } > image

    /* The zeroed variables are part of the file. No warp could clear them without racing the others, and a launch
       dump holds only what the file does. */
    .data : ALIGN(4096) {
        KEEP(*(.data .data.*))
        . = ALIGN(4);
        __global_pointer$ = . + 0x800;
        KEEP(*(.sdata .sdata.* .sbss .sbss.* .bss .bss.* COMMON))
        . = ALIGN(4);
    } > image

    /DISCARD/ : { *(.comment .eh_frame) }
}
