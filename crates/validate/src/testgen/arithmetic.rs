//! Single instructions with random operands, which lean towards hazards.

use ventus_isa::{Field, Operand, PrefixKind, Row, csr};

use super::choices::immediate;
use super::frame::{VTYPE, v, x};
use super::generator::Generator;
use super::program::{Op, op};

const RECENT_REGISTERS: usize = 5;
const DYNAMIC_ROUNDING: u32 = 7;

impl Generator<'_> {
    pub fn random_op(&mut self, row: &'static Row) -> Op {
        let (takes_floats, gives_float) = (row.meaning.takes_floats(), row.meaning.gives_floats());
        let may_widen = row.destination == Field::Vd && self.repertoire.has("regexti");
        let values = row.fields().map(|field| match field {
            _ if field.is_scalar_register() || field.is_vector_register() => {
                self.register(field, if field == row.destination { gives_float } else { takes_floats })
            }
            Field::Vm => u32::from(!self.repertoire.has_masking || self.random.u8(..4) > 0),
            Field::Rm if self.random.u8(..4) > 0 => DYNAMIC_ROUNDING,
            Field::Rm => self.random.u32(..5),
            Field::Simm5 if may_widen && self.random.u8(..4) == 0 => immediate(Field::Imm11, &mut self.random),
            Field::Predecessors | Field::Successors => self.random.u32(1..16),
            _ => immediate(field, &mut self.random),
        });
        let op = Op { row, values: values.collect() };
        self.recent.extend(op.registers().chain(op.register(row.destination)));
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_REGISTERS));
        op
    }

    /// Picks a register. It mostly holds the right kind of value, and is often one that was just used.
    pub fn register(&mut self, field: Field, for_floats: bool) -> u32 {
        let is_vector = field.is_vector_register();
        if !is_vector && self.random.u8(..24) == 0 {
            return 0;
        }
        let pool = if is_vector { &self.frame.vectors } else { &self.frame.scalars };
        let parity = usize::from(for_floats != (self.random.u8(..12) == 0));
        let suited: Vec<u32> = pool.iter().copied().skip(parity).step_by(2).collect();
        let operand =
            |&register: &u32| if is_vector { Operand::Vector(register as u8) } else { Operand::Scalar(register as u8) };
        let recent: Vec<u32> =
            suited.iter().copied().filter(|register| self.recent.contains(&operand(register))).collect();
        let choices = if recent.is_empty() || self.random.u8(..5) < 3 { suited } else { recent };
        choices[self.random.usize(..choices.len())]
    }

    pub fn prefixed(&mut self, kind: PrefixKind) -> Vec<Op> {
        let (destination, source) = (self.register(Field::Vd, false), self.register(Field::Vs2, false));
        match (kind, self.frame.vectors.last()) {
            (PrefixKind::Registers, Some(&highest)) => vec![op("vxor.vv", &[highest, source, destination])],
            _ => vec![op("vadd.vi", &[destination, source, self.random.u32(32..1024)])],
        }
    }

    /// Accesses a CSR that means the same in every model, and that does not depend on the warp's slot.
    pub fn csr_access(&mut self, row: &'static Row) -> Vec<Op> {
        const CONSTANT: [u32; 8] = [
            csr::FIRST_ITEM,
            csr::WARPS,
            csr::LANES,
            csr::METADATA,
            csr::WARP,
            csr::GROUP_X,
            csr::GROUP_Y,
            csr::GROUP_Z,
        ];
        let mut access = self.random_op(row);
        let (number, value) = match (row.name, self.random.bool()) {
            ("csrrs" | "csrrc" | "csrrsi" | "csrrci", true) => (CONSTANT[self.random.usize(..8)], Some(0)),
            ("csrrwi", true) if self.repertoire.keeps_known_faults => (csr::FRM, Some(self.random.u32(..5))),
            _ => (csr::MSCRATCH, None),
        };
        access.set(Field::Csr, number);
        if let Some(value) = value {
            access.set(row.sources[0], value);
        }
        vec![access]
    }

    /// Sets the vector length. A short one would switch lanes off in Spike, so the full one follows at once.
    pub fn vector_length(&mut self, row: &'static Row) -> Vec<Op> {
        let ([t, _], mut request) = (x::TEMPORARY, self.random_op(row));
        request.set(row.sources[1], if row.has(Field::Rs2) { t } else { VTYPE });
        [vec![op("addi", &[t, 0, VTYPE]), request], self.frame.all_lanes_on()].concat()
    }

    /// Sets a temporary to the bits of a random register that are in `mask`.
    pub fn few_bits(&mut self, temporary: usize, mask: u32) -> Op {
        op("vand.vi", &[v::TEMPORARY[temporary], self.register(Field::Vs2, false), mask])
    }
}
