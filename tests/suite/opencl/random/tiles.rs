//! Random kernels as a tuner writes them: more live values than registers, unrolled loops, multiply-adds, and affine
//! addresses into memory that other statements change. They lean on scheduling and on the allocation of registers.

use fastrand::Rng;

use super::{GROUP, ITEMS, RESULTS};

/// The words that a work-item has to itself in local memory, and in a private array.
const ROW: u32 = 12;
/// The variables that an index can use, each with its highest value.
const INDEX_VARIABLES: [(&str, u32); 4] = [("n", 3), ("step", 2), ("column", 3), ("row", 2)];

pub struct TileWriter {
    random: Rng,
    /// How many variables there are of each kind. The uniform ones start the same in all work-items.
    words: usize,
    floats: usize,
    uniforms: usize,
    /// The counters of the loops around, each with its highest value.
    counters: Vec<(String, u32)>,
}

impl TileWriter {
    pub const HELPER: &str = "static __attribute__((noinline)) uint mix(global uint *own, uint x, uint y) {\n\
                              own[x & 7] += y; return own[y & 7] * x + y;\n}\n";

    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), words: 0, floats: 0, uniforms: 0, counters: Vec::new() }
    }

    pub fn kernel(&mut self, name: &str) -> String {
        // These reach past the low registers, and now and then past all of a file.
        self.words = self.pick(&[3, 8, 8, 20, 30, 130]);
        self.floats = self.pick(&[2, 8, 16, 24, 40]);
        self.uniforms = self.pick(&[2, 2, 2, 6, 6, 6, 20, 20, 30, 260]);
        let restrict = self.pick(&["", "restrict"]);
        let mut text = format!(
            "kernel void {name}(global const uint *{restrict} in, global uchar *{restrict} marks, global uint *out, uint n) {{\n\
             /*@ static @*/ local uint rows[{ROW} * {GROUP}], tile[{GROUP}];\n\
             uint id = get_global_id(0), item = get_local_id(0), column = id % 4, row = item / 16;\n\
             uint step = in[{ITEMS}] % 3, table[{ROW}], hash = 0; global uint *own = out + {RESULTS} * id;\n\
             for (uint i = 0; i < {ROW}; i++) table[i] = rows[i * {GROUP} + item] = id + i;\n"
        );
        text.extend((0..self.words).map(|index| format!("uint w{index} = in[id + {}] + {index};\n", index % ITEMS)));
        text.extend((0..self.floats).map(|index| format!("float f{index} = {};\n", index % 3)));
        text.extend((0..self.uniforms).map(|index| format!("uint u{index} = in[{}] + {index};\n", index % ITEMS)));
        for _ in 0..2 {
            text += &self.counted_loop(2, true);
            text += &self.statement(1, true);
        }
        for (prefix, count) in [("w", self.words), ("(int)f", self.floats), ("u", self.uniforms)] {
            text.extend((0..count).map(|index| format!("hash = hash * 31 + {prefix}{index};\n")));
        }
        text + &format!(
            "for (uint i = 0; i < {ROW}; i++) hash = hash * 31 + table[i] * 7 + rows[i * {GROUP} + item];\n\
             own[n] += hash;\n}}\n"
        )
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    /// A sum of products that stays below `limit`.
    fn index(&mut self, limit: u32) -> String {
        let (mut room, mut sum) = (limit - 1, String::new());
        for _ in 0..self.random.u8(..5) {
            let (mut term, mut highest) = self.index_factor();
            if self.random.u8(..3) == 0 {
                let (other, other_highest) = self.index_factor();
                (term, highest) = (format!("{term} * {other}"), highest * other_highest);
            }
            let scale = self.pick(&[1, 1, 1, 2, 3, 4, 16]);
            if let Some(rest) = room.checked_sub(highest * scale) {
                room = rest;
                sum += &format!("{term} * {scale} + ");
            }
        }
        format!("({sum}{})", self.random.u32(..=room.min(9)))
    }

    /// With its highest value.
    fn index_factor(&mut self) -> (String, u32) {
        let (name, highest) = match self.counters.get(self.random.usize(..4)) {
            Some(counter) => counter.clone(),
            None => {
                let (name, highest) = self.pick(&INDEX_VARIABLES);
                (name.to_owned(), highest)
            }
        };
        match self.random.u8(..6) {
            0 => (format!("({highest} - {name})"), highest),
            1 => (format!("({name} + 1)"), highest + 1),
            _ => (name, highest),
        }
    }

    /// Memory that no other work-item touches.
    fn own_place(&mut self) -> String {
        match self.random.u8(..7) {
            0 | 1 => format!("own[{}]", self.index(RESULTS as u32)),
            2 => format!("((global uchar *)own)[{}]", self.index(4 * RESULTS as u32)),
            3 => format!("marks[2 * id + {}]", self.index(2)),
            4 => format!("table[{}]", self.index(ROW)),
            _ => format!("rows[{} * {GROUP} + item]", self.index(ROW)),
        }
    }

    fn word(&mut self) -> String {
        match self.random.u8(..8) {
            0 | 1 => format!("in[{}]", self.index(ITEMS as u32)),
            2 => format!("in[id + {}]", self.index(ITEMS as u32)),
            3 | 4 => format!("(uint){}", self.own_place()),
            5 => format!("u{}", self.random.usize(..self.uniforms)),
            _ => format!("w{}", self.random.usize(..self.words)),
        }
    }

    fn statement(&mut self, depth: u32, is_together: bool) -> String {
        let target = format!("w{}", self.random.usize(..self.words));
        match self.random.u8(..if depth == 0 { 11 } else { 15 }) {
            0 | 1 => self.products_of_words(),
            2 | 3 => self.products_of_floats(),
            4 => self.uniform_steps(),
            5 => {
                let steps = (1..self.random.usize(2..=self.words)).map(|index| format!("w{} = w{index}; ", index - 1));
                format!("{{ uint first = w0; {}{target} = first; }}\n", steps.collect::<String>())
            }
            6 => format!("{target} += mix(own, {}, {});\n", self.word(), self.word()),
            7 if is_together => format!(
                "tile[item] = {}; barrier(CLK_LOCAL_MEM_FENCE);\n{target} += tile[{}]; barrier(CLK_LOCAL_MEM_FENCE);\n",
                self.word(),
                self.index(GROUP as u32)
            ),
            7..=10 => {
                format!("{} = {}; {target} ^= {} + {};\n", self.own_place(), self.word(), self.word(), self.word())
            }
            11 => format!("if ({} & 4) {}", self.word(), self.block(depth - 1, false)),
            12 => format!("if (step == 1) {}else {}", self.block(0, is_together), self.block(0, is_together)),
            _ => self.counted_loop(depth, is_together),
        }
    }

    fn block(&mut self, depth: u32, is_together: bool) -> String {
        let statements: String = (0..self.random.u8(1..5)).map(|_| self.statement(depth, is_together)).collect();
        format!("{{\n{statements}}}\n")
    }

    /// A stretch of the variables of one kind.
    fn some_of(&mut self, count: usize) -> std::ops::Range<usize> {
        if count <= 40 && self.random.bool() {
            return 0..count;
        }
        let start = self.random.usize(..count);
        start..count.min(start + self.random.usize(1..12))
    }

    fn products_of_words(&mut self) -> String {
        let mut text = format!("{{ uint x = {}, y = {}, z = {};\n", self.word(), self.word(), self.word());
        for index in self.some_of(self.words) {
            let [sum, other] = [index, self.random.usize(..self.words)].map(|index| format!("w{index}"));
            let factor = self.pick(&["x", "y", "z", "u0", "77"]);
            text += &match self.random.u8(..3) {
                0 => format!("{sum} = {sum} * ({factor} | 1) + {other};\n"),
                _ => format!("{sum} += {factor} * {other} + 1;\n"),
            };
        }
        text + "}\n"
    }

    /// The floats hold small integers, so that no rounding can tell a fused multiply-add from two operations.
    fn products_of_floats(&mut self) -> String {
        let [x, y, sign] = [(); 3].map(|()| self.word());
        let mut text = format!("{{ float x = {x} & 15, y = {y} & 15, z = u1 & 7, sign = ({sign} & 2) - 1.0f;\n");
        for index in self.some_of(self.floats) {
            let [a, b] = [(); 2].map(|()| self.pick(&["x", "y", "z", "3.0f"]));
            text += &match self.random.u8(..6) {
                0 => format!("f{index} -= {a} * {b};\n"),
                1 => format!("f{index} = {a} * {b} - f{index};\n"),
                2 => format!("f{index} = f{index} * sign {} {a};\n", self.pick(&["+", "-"])),
                3 => format!("f{index} = -f{} * sign - {a};\n", self.random.usize(..self.floats)),
                _ => format!("f{index} += {a} * {b};\n"),
            };
        }
        text + "}\n"
    }

    fn uniform_steps(&mut self) -> String {
        let steps = self.some_of(self.uniforms).map(|index| {
            format!(
                "u{index} = u{index} * 5 + (u{} {} n);\n",
                self.random.usize(..self.uniforms),
                self.pick(&["^", "/"])
            )
        });
        steps.collect()
    }

    fn counted_loop(&mut self, depth: u32, is_together: bool) -> String {
        let bounds = [("2", 2), ("4", 4), ("n", 3), ("(n + step)", 5), ("column", 3), ("(row + n)", 5)];
        let (bound, highest) = self.pick(&bounds);
        let is_together = is_together && !bound.contains("column") && !bound.contains("row");
        let i = format!("i{}", self.counters.len());
        let head = match self.random.u8(..6) {
            0 => format!("int {i} = {bound}; {i} > 0; {i}--"),
            1 => format!("uint {i} = {bound}; {i}-- != 0;"),
            2 => format!("int {i} = 0; {i} <= (int){bound}; {i} += 2"),
            3 => format!("uint {i} = 0; {i} != {bound}; {i}++"),
            _ => format!("int {i} = 0; {i} < (int){bound}; {i}++"),
        };
        self.counters.push((i, highest));
        let body = self.block(depth - 1, is_together);
        self.counters.pop();
        format!("{}for ({head}) {body}", self.pick(&["", "", "#pragma unroll 1\n", "#pragma unroll 2\n"]))
    }
}
