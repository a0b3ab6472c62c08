// The integer ALU of a vector unit. It takes an instruction with its operands, and has the result a cycle later.
module vector_alu #(
    parameter LANES = 32
) (
    input clock,
    input [31:0] instruction,
    input [32*LANES-1:0] vs1,
    input [32*LANES-1:0] vs2,
    output reg [32*LANES-1:0] vd
);
  wire [5:0] funct6 = instruction[31:26];
  wire is_multiplier_group = instruction[14:12] == 3'b010;

  function automatic [31:0] operate(input [31:0] a, input [31:0] b);
    case (funct6)
      6'b000000: operate = a + b;
      6'b000010: operate = a - b;
      6'b000100: operate = a < b ? a : b;
      6'b000101: operate = $signed(a) < $signed(b) ? a : b;
      6'b001001: operate = a & b;
      6'b001010: operate = a | b;
      6'b001011: operate = a ^ b;
      6'b100101: operate = is_multiplier_group ? a * b : a << b[4:0];
      6'b101000: operate = a >> b[4:0];
      6'b101001: operate = $signed(a) >>> b[4:0];
      default:   operate = 0;
    endcase
  endfunction

  integer lane;
  always @(posedge clock)
    for (lane = 0; lane < LANES; lane = lane + 1)
      vd[32*lane+:32] <= operate(vs2[32*lane+:32], vs1[32*lane+:32]);
endmodule
