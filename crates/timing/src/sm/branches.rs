//! Branches, jumps and joins on their way to the warp scheduler (`ALUexe`, `branch_join.scala`, `Branch_back`).

/// Where a warp goes after the branch at `pc`. Without a `target` it goes on to the next instruction.
#[derive(Clone, Copy)]
pub struct Resolution {
    pub warp: usize,
    pub pc: u32,
    pub target: Option<u32>,
}

/// What was settled in a cycle.
#[derive(Default)]
pub struct Settled {
    /// The branch that had the warp scheduler's one turn.
    pub resolved: Option<Resolution>,
    /// A vector branch that goes on to the next instruction, which needs no such turn.
    pub fell_through: Option<Resolution>,
}

#[derive(Clone, Copy)]
enum Simt {
    /// The branch has just entered, and the vector ALU is comparing its operands.
    Comparing(Resolution),
    Branch(Resolution),
    Join(Resolution),
}

#[derive(Default)]
pub struct Branches {
    /// The scalar branch or jump that waits for the warp scheduler (`result_br`).
    scalar: Option<Resolution>,
    /// This and `vector` are the two registers that a vector branch or a join passes through (`branch_ctl_buf` and
    /// `fetch_ctl_buf`). A join can pass through both in the cycle in which it enters.
    simt: Option<Simt>,
    vector: Option<Resolution>,
    in_flight: u32,
}

impl Branches {
    pub fn is_empty(&self) -> bool {
        self.in_flight == 0
    }

    pub fn takes_vector(&self) -> bool {
        self.simt.is_none()
    }

    pub fn start_vector_branch(&mut self, resolution: Resolution) {
        self.simt = Some(Simt::Comparing(resolution));
        self.in_flight += 1;
    }

    pub fn start_join(&mut self, resolution: Resolution) {
        self.simt = Some(Simt::Join(resolution));
        self.in_flight += 1;
    }

    /// Runs a cycle. Call it after the vector path has had its turn, and before the scalar path.
    #[inline(always)]
    pub fn tick(&mut self, scheduler_listens: bool) -> Settled {
        let mut settled = Settled::default();
        match self.simt {
            Some(Simt::Comparing(branch)) => self.simt = Some(Simt::Branch(branch)),
            _ if self.vector.is_some() => {}
            Some(Simt::Branch(branch @ Resolution { target: None, .. })) => {
                (settled.fell_through, self.simt) = (Some(branch), None);
            }
            Some(Simt::Branch(leaving) | Simt::Join(leaving)) => (self.vector, self.simt) = (Some(leaving), None),
            None => {}
        }
        if scheduler_listens {
            settled.resolved = self.scalar.take().or_else(|| self.vector.take());
        }
        self.in_flight -= u32::from(settled.resolved.is_some()) + u32::from(settled.fell_through.is_some());
        settled
    }

    pub fn takes_scalar(&self) -> bool {
        self.scalar.is_none()
    }

    pub fn start_scalar(&mut self, resolution: Resolution) {
        self.scalar = Some(resolution);
        self.in_flight += 1;
    }
}
