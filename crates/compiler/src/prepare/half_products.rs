//! Keeps `a * b + c` on halves as two operations that each round, which is what NumPy and processors without a fused
//! instruction for halves compute. clang emits `llvm.fmuladd` for it, which the optimiser would fuse for constants.

const INTRINSIC: &str = " @llvm.fmuladd.";

/// Replaces each such intrinsic by a function that is always inlined.
pub fn unfused(module: &str) -> String {
    let mut text = module.to_owned();
    for line in module.lines() {
        let Some((ty, rest)) = line.strip_prefix("declare ").and_then(|header| header.split_once(INTRINSIC)) else {
            continue;
        };
        let Some((suffix, _)) = rest.split_once('(').filter(|_| ty.contains("half")) else { continue };
        let name = format!(" @unfused.{suffix}(");
        let definition = format!(
            "define internal {ty}{name}{ty} %a, {ty} %b, {ty} %c) alwaysinline {{\nentry:\n  \
             %product = fmul {ty} %a, %b\n  %sum = fadd {ty} %product, %c\n  ret {ty} %sum\n}}"
        );
        text = text.replace(line, &definition).replace(&format!("{INTRINSIC}{suffix}("), &name);
    }
    text
}
