; As a program writes it through LLVM's API: typed pointers, named and numbered values, and no metadata.
target triple = "spir"

%pair = type { i32, i32 }

@one = addrspace(2) constant %pair { i32 0, i32 1 }

declare spir_func i32 @_Z13get_global_idj(i32)

define spir_kernel void @scale(i32 addrspace(1)* %out, i32 %factor) {
entry:
  %id = call spir_func i32 @_Z13get_global_idj(i32 0)
  %0 = load i32, i32 addrspace(2)* getelementptr (%pair, %pair addrspace(2)* @one, i32 0, i32 1)
  %"the product" = mul i32 %id, %factor
  %1 = udiv i32 %"the product", %0
  %place = getelementptr i32, i32 addrspace(1)* %out, i32 %id
  store i32 %1, i32 addrspace(1)* %place
  ret void
}
