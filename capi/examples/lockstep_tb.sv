// Checks a vector ALU against the reference model, on every operand that a real launch gives it.
//
//   +launch=FILE  a .metadata dump or a .toml job
//   +broken       drops the carry into bit 4 in lane 5, to show what a mismatch looks like
//
// A bench around a whole core has the same shape: it calls ventus_step when the hardware retires an instruction of a
// warp, and compares what the two wrote.

// verilator lint_off DECLFILENAME
module vector_alu (
    input  logic              clock,
    input  logic              broken,
    input  logic [ 5:0]       operation,
    input  logic [31:0][31:0] a, b,
    output logic [31:0][31:0] result
);
  always_ff @(posedge clock)
    for (int lane = 0; lane < 32; lane++)
      if (operation == 6'b000010) result[lane] <= a[lane] - b[lane];
      else if (broken && lane == 5) result[lane] <= {a[lane][31:4] + b[lane][31:4], a[lane][3:0] + b[lane][3:0]};
      else result[lane] <= a[lane] + b[lane];
endmodule

module lockstep_tb;
  import ventus_lockstep_pkg::*;

  logic clock = 0, broken;
  logic [5:0] operation;
  logic [31:0][31:0] a, b, result;
  vector_alu alu (.*);

  chandle model;
  int steps = 0, compared = 0;

  function automatic int checked(int status);
    if (status == VENTUS_ERROR) $fatal(1, "%s", ventus_error(model));
    return status;
  endfunction

  function automatic bit [31:0][31:0] vector_register(int group, int warp, bit [4:0] index);
    for (int lane = 0; lane < 32; lane++) begin
      int unsigned value;
      void'(checked(ventus_read_register(model, group, warp, VENTUS_VECTOR, 32'(index), lane, value)));
      vector_register[lane] = value;
    end
  endfunction

  // Runs one instruction of a warp, if it can run. An unprefixed vadd.vv or vsub.vv goes through the ALU too.
  task automatic advance(int group, int warp, output bit has_ended);
    // verilator lint_off UNUSEDSIGNAL
    ventus_step_t step;
    // verilator lint_on UNUSEDSIGNAL
    int unsigned pc;
    bit [31:0] word;
    int state = checked(ventus_state(model, group, warp, pc));
    has_ended = state == VENTUS_ENDED;
    if (state == VENTUS_RUNNING) begin
      void'(checked(ventus_read_memory(model, pc, word, 4)));
      if (word ==? 32'b0000?0_1_?????_?????_000_?????_1010111) begin
        operation = word[31:26];
        a = vector_register(group, warp, word[24:20]);
        b = vector_register(group, warp, word[19:15]);
        #1 clock = 1;
        #1 clock = 0;
        void'(checked(ventus_step(model, group, warp, step)));
        for (int lane = 0; lane < 32; lane++)
          if (step.written[lane] && result[lane] != step.values[lane])
            $fatal(1, "mismatch at %h: %s, in group %0d, warp %0d, lane %0d: %h, not %h", step.pc,
                   ventus_disassembly(model), group, warp, lane, result[lane], step.values[lane]);
        compared++;
      end else begin
        void'(checked(ventus_step(model, group, warp, step)));
        if (step.flags == VENTUS_IS_PREFIX) steps += int'(checked(ventus_step(model, group, warp, step)) == 0);
      end
      steps++;
    end
  endtask

  initial begin
    string launch;
    // verilator lint_off UNUSEDSIGNAL
    ventus_shape_t shape;
    // verilator lint_on UNUSEDSIGNAL
    bit has_ended, all_ended, goes_on = 1;
    if (!$value$plusargs("launch=%s", launch)) $fatal(1, "name a launch with +launch=FILE");
    broken = $test$plusargs("broken") != 0;
    model  = ventus_new();
    void'(checked(ventus_load(model, launch)));
    while (goes_on) begin
      void'(checked(ventus_shape(model, shape)));
      for (int group = 0; group < shape.groups; group++) begin
        all_ended = 0;
        while (!all_ended) begin
          all_ended = 1;
          for (int warp = 0; warp < shape.warps_per_group; warp++) begin
            advance(group, warp, has_ended);
            all_ended &= has_ended;
          end
        end
      end
      goes_on = checked(ventus_next_launch(model)) == 1;
    end
    $display("%0d warp instructions, and the ALU agrees on its %0d", steps, compared);
    ventus_delete(model);
    $finish;
  end
endmodule
