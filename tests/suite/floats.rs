//! Rounding modes and flags.

use ventus_exec::Trap;

use crate::support::kernel::Kernel;

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[allow(unsafe_code)]
mod against_softfloat {
    use softfloat_sys::*;
    use ventus_isa::FloatOp;
    use ventus_isa::softfloat::{Environment, Rounding};

    use crate::support::awkward_word;

    /// Berkeley SoftFloat's result and flags. Its modes and flags are numbered as RISC-V's are.
    fn berkeley(operation: FloatOp, mode: u8, [a, b, c]: [u32; 3]) -> Option<(u32, u32)> {
        let (x, y, z) = (float32_t { v: a }, float32_t { v: b }, float32_t { v: c });
        let negated = |value: float32_t| float32_t { v: value.v ^ 1 << 31 };
        // SAFETY: these functions take plain values, and their state is the thread's own.
        unsafe {
            softfloat_roundingMode_write_helper(mode);
            softfloat_detectTininess_write_helper(softfloat_tininess_afterRounding);
            softfloat_exceptionFlags_write_helper(0);
            let result = match operation {
                FloatOp::Add => f32_add(x, y).v,
                FloatOp::Sub => f32_sub(x, y).v,
                FloatOp::Mul => f32_mul(x, y).v,
                FloatOp::Div => f32_div(x, y).v,
                FloatOp::Sqrt => f32_sqrt(x).v,
                FloatOp::MulAdd => f32_mulAdd(x, y, z).v,
                FloatOp::MulSub => f32_mulAdd(x, y, negated(z)).v,
                FloatOp::NegMulAdd => f32_mulAdd(negated(x), y, negated(z)).v,
                FloatOp::NegMulSub => f32_mulAdd(negated(x), y, z).v,
                FloatOp::Eq => f32_eq(x, y).into(),
                FloatOp::Ne => (!f32_eq(x, y)).into(),
                FloatOp::Lt => f32_lt(x, y).into(),
                FloatOp::Le => f32_le(x, y).into(),
                FloatOp::ToI32 => f32_to_i32(x, mode, true) as u32,
                FloatOp::ToU32 => f32_to_ui32(x, mode, true) as u32,
                FloatOp::TruncateI32 => f32_to_i32_r_minMag(x, true) as u32,
                FloatOp::TruncateU32 => f32_to_ui32_r_minMag(x, true) as u32,
                FloatOp::FromI32 => i32_to_f32(a as i32).v,
                FloatOp::FromU32 => ui32_to_f32(a).v,
                _ => return None,
            };
            Some((result, softfloat_exceptionFlags_read_helper().into()))
        }
    }

    /// Often the later operands are chosen to cancel, or to land at the edge of underflow.
    fn operands(random: &mut fastrand::Rng) -> [u32; 3] {
        let [a, mut b, mut c] = [(); 3].map(|()| awkward_word(random));
        let kind = random.u8(..8);
        let mut near = |value: f32| value.to_bits().wrapping_add_signed(random.i32(-2..3)) ^ random.u32(..) & 1 << 31;
        match kind {
            0 => b = near(f32::from_bits(a)),
            1 => b = near(f32::MIN_POSITIVE / f32::from_bits(a)),
            2 => b = near(f32::from_bits(a) / f32::MIN_POSITIVE),
            3 | 4 => c = near(f32::from_bits(a) * f32::from_bits(b)),
            _ => {}
        }
        [a, b, c]
    }

    #[test]
    fn results_and_flags_agree_in_every_mode() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut raised = 0;
        for _ in 0..100_000 {
            let [a, b, c] = operands(&mut random);
            for &operation in FloatOp::ALL {
                for (rounding, mode) in Rounding::ALL.into_iter().zip(0..) {
                    let Some(expected) = berkeley(operation, mode, [a, b, c]) else { continue };
                    let mut environment = Environment::new(rounding);
                    let result = operation.in_software(a, b, c, &mut environment);
                    assert_eq!(
                        (result, environment.flags),
                        expected,
                        "{operation:?} {rounding:?} {a:#x} {b:#x} {c:#x}"
                    );
                    if rounding == Rounding::NearestEven {
                        assert_eq!(
                            operation.on_host(a, b, c),
                            expected.0,
                            "{operation:?} {a:#x} {b:#x} {c:#x} on the host"
                        );
                    }
                    raised |= expected.1;
                }
            }
        }
        assert_eq!(raised, 0x1f);
    }
}

const MINUS_TWO_AND_A_HALF: u32 = 0xc020_0000;

#[test]
fn the_rm_field_and_frm_choose_the_rounding() {
    for (mode, name, expected) in [(0, "rne", -2), (1, "rtz", -2), (2, "rdn", -3), (3, "rup", -2), (4, "rmm", -3)] {
        let end = Kernel::new(&format!(
            "li x1, {MINUS_TWO_AND_A_HALF}; vmv.v.x v1, x1; fcvt.w.s x2, x1, {name}
             csrrwi x0, frm, {mode}; fcvt.w.s x3, x1; vfcvt.x.f.v v2, v1; vfcvt.rtz.x.f.v v3, v1; fcvt.w.s x4, x1, rne"
        ))
        .run();
        assert_eq!(
            [end.x(2), end.x(3), end.v(2)[7], end.v(3)[7], end.x(4)].map(|bits| bits as i32),
            [expected, expected, expected, -2, -2],
            "{name}"
        );
    }
}

#[test]
fn flags_gather_over_active_lanes_and_instructions() {
    let flags_after = |source: &str| Kernel::new(&format!("{source}; csrr x9, fflags")).shape(8, 5).run().x(9);
    let lane_numbers = "vid.v v1; vfcvt.f.xu.v v1, v1; li x1, 0x3f800000;";
    assert_eq!(flags_after(lane_numbers), 0);
    assert_eq!(flags_after(&format!("{lane_numbers} vfrdiv.vf v2, v1, x1")), 0b01001, "1/0 and 1/3");
    assert_eq!(
        flags_after(&format!("{lane_numbers} vfadd.vf v1, v1, x1; vfdiv.vv v2, v1, v1")),
        0,
        "0/0 only in inactive lanes"
    );
    assert_eq!(
        flags_after("li x1, 0x7f000000; fmul.s x2, x1, x1; fsub.s x2, x2, x2"),
        0b10101,
        "overflow, then inf - inf"
    );
    assert_eq!(flags_after("li x1, 1; fmul.s x2, x1, x1"), 0b00011, "underflow");
    assert_eq!(flags_after("li x1, 0x7f800001; fmin.s x2, x1, x0"), 0b10000, "a signalling NaN");
    assert_eq!(flags_after("li x1, 0x7fc00000; fmax.s x2, x1, x0"), 0, "a quiet NaN");
}

#[test]
fn fcsr_holds_the_mode_above_the_flags() {
    let end = Kernel::new(
        "li x1, 0xf45; csrrw x0, fcsr, x1; csrr x2, frm; csrrci x3, fflags, 1; csrrsi x0, frm, 1; csrr x4, fcsr",
    )
    .run();
    assert_eq!([end.x(2), end.x(3), end.x(4)], [2, 5, 0x64]);
}

#[test]
fn a_reserved_rounding_mode_is_illegal() {
    assert_eq!(Kernel::new("fadd.s x1, x1, x1, 5").trap(), (Trap::InvalidRounding(5), 0));
    assert_eq!(Kernel::new("csrrwi x0, frm, 7; vfmul.vv v1, v1, v1").trap(), (Trap::InvalidRounding(7), 4));
}
