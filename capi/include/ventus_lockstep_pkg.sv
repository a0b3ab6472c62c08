// ventus-emu as a lock-step reference model. ventus_lockstep.h says what each function does.
package ventus_lockstep_pkg;

  // verilator lint_off UNUSEDPARAM
  localparam int VENTUS_ERROR = -1;

  localparam int VENTUS_RUNNING = 0;
  localparam int VENTUS_AT_BARRIER = 1;
  localparam int VENTUS_ENDED = 2;

  localparam int unsigned VENTUS_NO_REGISTER = 0;
  localparam int unsigned VENTUS_SCALAR = 1;
  localparam int unsigned VENTUS_VECTOR = 2;

  localparam int unsigned VENTUS_IS_PREFIX = 1;
  localparam int unsigned VENTUS_IS_BARRIER = 2;
  localparam int unsigned VENTUS_IS_END = 4;
  localparam int unsigned VENTUS_GIVES_FLOATS = 8;
  localparam int unsigned VENTUS_IS_APPROXIMATE = 16;
  // verilator lint_on UNUSEDPARAM

  // DPI passes a packed struct as words from its last member on, so these are C's structs in reverse.
  typedef struct packed {
    bit [31:0] start_pc, lanes, warps_per_group, groups;
  } ventus_shape_t;

  typedef struct packed {
    bit [31:0][31:0] data, addresses, values;
    bit [31:0] access_bytes, stored, loaded, written, index, file;
    bit [31:0] next_mask, next_pc, mask, flags, word, pc;
  } ventus_step_t;

  import "DPI-C" function chandle ventus_new();
  import "DPI-C" function void ventus_delete(chandle model);
  import "DPI-C" function string ventus_error(chandle model);
  import "DPI-C" function int ventus_use_machine(chandle model, string name);

  import "DPI-C" function int ventus_load(chandle model, string path);
  import "DPI-C" function int ventus_next_launch(chandle model);
  import "DPI-C" function int ventus_shape(chandle model, output ventus_shape_t shape);
  import "DPI-C" function int ventus_finish_group(chandle model, int unsigned group);
  import "DPI-C" function int ventus_finish(chandle model);

  import "DPI-C" function int ventus_step(
    chandle model, int unsigned group, int unsigned warp, output ventus_step_t step);
  import "DPI-C" function string ventus_disassembly(chandle model);
  import "DPI-C" function int ventus_registers_written(chandle model);
  import "DPI-C" function int ventus_state(
    chandle model, int unsigned group, int unsigned warp, output int unsigned pc);
  import "DPI-C" function int ventus_place_warp(
    chandle model, int unsigned group, int unsigned warp, int unsigned local_base, int unsigned private_base);
  import "DPI-C" function int ventus_read_register(
    chandle model, int unsigned group, int unsigned warp, int unsigned file, int unsigned index, int unsigned lane,
    output int unsigned value);
  import "DPI-C" function int ventus_write_register(
    chandle model, int unsigned group, int unsigned warp, int unsigned file, int unsigned index, int unsigned lane,
    int unsigned value);

  // These two move up to 4 bytes.
  import "DPI-C" function int ventus_read_memory(
    chandle model, int unsigned address, output bit [31:0] target, input int unsigned bytes);
  import "DPI-C" function int ventus_write_memory(
    chandle model, int unsigned address, bit [31:0] source, int unsigned bytes);

endpackage
