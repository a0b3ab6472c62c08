//! Random functions that keep OpenCL's rules: every cycle ends, and all work-items reach each barrier.
//!
//! What only the host needs is written as a comment between `/*@` and `@*/`.

use fastrand::Rng;

use super::{GROUP, ITEMS, RESULTS};

/// The `u`s start the same in all work-items, and stay so unless something else is mixed in.
const VARIABLES: [(&str, &str); 8] = [
    ("uint", "a"),
    ("uint", "b"),
    ("uint", "c"),
    ("uint", "u0"),
    ("uint", "u1"),
    ("ulong", "wide"),
    ("uchar", "tiny"),
    ("short", "small"),
];
const HELPER_PARAMETERS: &str =
    "global const uint *in, global uchar *marks, local uint *tile, uint id, uint n, uint x, uint *y";

/// What may be written at some place.
#[derive(Clone, Copy)]
struct Context {
    depth: u32,
    /// Whether all work-items of the group are here together.
    is_together: bool,
    /// Whether the nearest loop is one that work-items may leave on their own. It is `None` outside loops.
    may_break: Option<bool>,
    may_return: bool,
    may_call: bool,
    may_exchange: bool,
}

impl Context {
    fn inner(self, stays_together: bool) -> Self {
        Self { depth: self.depth.saturating_sub(1), is_together: self.is_together && stays_together, ..self }
    }
}

pub struct Writer {
    pub random: Rng,
    /// The variables that count the rounds of the loops around.
    pub counters: Vec<String>,
    /// For each of those loops, its number.
    loops: Vec<usize>,
    /// Labels, loops and calls are numbered in the order of the source.
    numbers: usize,
    /// The counters that the function must declare.
    declared: Vec<String>,
}

impl Writer {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), counters: Vec::new(), loops: Vec::new(), numbers: 0, declared: Vec::new() }
    }

    /// Any lanes may call a helper whose name starts with `lone`, and the whole group one that starts with `team`.
    pub fn helper(&mut self, name: &str, attribute: &str) -> String {
        let is_together = name.starts_with("team");
        let context = Context {
            depth: 1,
            is_together,
            may_break: None,
            may_return: !is_together,
            may_call: false,
            may_exchange: true,
        };
        let body = self.body(&[context; 2]);
        format!(
            "static inline __attribute__(({attribute})) uint {name}({HELPER_PARAMETERS}) {{\n\
             {body}end: *y += a + x + fuel + spare;\nreturn b ^ c ^ u0 ^ u1 ^ table[x & 7];\n}}\n"
        )
    }

    pub fn kernel(&mut self, name: &str) -> String {
        let together = Context {
            depth: 2,
            is_together: true,
            may_break: None,
            may_return: false,
            may_call: true,
            may_exchange: true,
        };
        let mut contexts = [together; 4];
        // Work-items may return once the last barrier is behind them.
        contexts[self.random.usize(1..=4)..].fill(Context { is_together: false, may_return: true, ..together });
        contexts[self.random.usize(..4)].depth = 3;
        let body = self.body(&contexts);
        format!(
            "kernel void {name}(global const uint *in, global uchar *marks, global uint *out, uint n) {{\n\
             /*@ static @*/ local uint tile[{GROUP}];\nuint id = get_global_id(0);\n{body}end: out += {RESULTS} * id;\n\
             out[0] = a; out[1] = b; out[2] = c; out[3] = u0; out[4] = u1 + fuel; out[5] = wide ^ wide >> 32;\n\
             out[6] = tiny + small + spare; out[7] = table[a & 7];\n}}\n"
        )
    }

    fn body(&mut self, contexts: &[Context]) -> String {
        let statements: String = contexts.iter().map(|&context| self.statement(context)).collect();
        let mut text = "/*@ ENTER @*/\n".to_owned();
        for ((ty, name), index) in VARIABLES.iter().zip(1..) {
            text += &format!(
                "{ty} {name} = in[({} + {index}) % {ITEMS}];\n",
                if name.starts_with('u') { "n" } else { "id" }
            );
        }
        text += &format!("uint shared = in[{ITEMS}], seems_own = in[{ITEMS} + id], votes = 0;\n");
        text += "uint fuel = 0, spare = id, table[8] = {1, 2, id, 4, n, 6, 7, 8};\n";
        text.extend(self.declared.drain(..).map(|counter| format!("uint {counter};\n")));
        text + &statements
    }

    fn number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    fn block(&mut self, context: Context) -> String {
        format!("{{\n{}}}\n", (0..self.random.u8(1..3)).map(|_| self.statement(context)).collect::<String>())
    }

    fn statement(&mut self, context: Context) -> String {
        match self.random.u8(..if context.depth == 0 { 10 } else { 24 }) {
            4..=6 if context.may_exchange => self.exchange(context),
            7 if context.may_exchange && context.may_call => self.call(context),
            0..=7 => self.assignment(),
            8 | 9 => self.jump(context),
            10..=13 => self.choice(context),
            14..=17 => self.counted_loop(context),
            18 => self.switch(context),
            19 => self.jump_into_arm(context),
            20 | 21 => self.cycle_with_entries(context),
            22 if context.is_together => self.late_entry(context),
            _ => self.open_loop(context),
        }
    }

    fn assignment(&mut self) -> String {
        let (value, uniform) = (self.expression(2, false), self.random.bool());
        match self.random.u8(..8) {
            0..=2 => {
                format!("{} {} {value};\n", self.pick(&["a", "b", "c", "tiny", "small"]), self.pick(&["=", "^=", "+="]))
            }
            3 => format!("{} += {};\n", self.pick(&["u0", "u1"]), self.expression(2, true)),
            4 => format!("wide = wide * {value} + {};\n", self.expression(1, false)),
            5 => format!("table[{} & 7] = {value};\n", self.expression(1, uniform)),
            6 => format!("marks[id + {ITEMS} * ({} & 1)] += {value};\n", self.expression(0, uniform)),
            _ => format!("{{ uint swapped = a; a = b; b = c; c = swapped + {value}; }}\n"),
        }
    }

    /// Tells the host where a work-item is.
    fn place(&mut self) -> String {
        let rounds = self.loops.iter().zip(&self.counters).map(|(number, counter)| format!("{number}, {counter}, "));
        format!("/*@ AT({}{}) @*/ ", rounds.collect::<String>(), self.number())
    }

    /// Each result goes into `spare`, where nothing overwrites it.
    fn exchange(&mut self, context: Context) -> String {
        let value = self.expression(1, false);
        match self.random.u8(..if context.is_together { 8 } else { 2 }) {
            // Only a few lanes decide a vote, so that one lane too many or too few shows.
            vote @ (0 | 1) => {
                let (function, relation) = if vote == 0 { ("any", "==") } else { ("all", "!=") };
                let test = format!("(id + {}) % {} {relation} 0", self.random.u8(..), self.random.u8(5..20));
                format!("{}votes = sub_group_{function}({test}); spare = spare * 3 + votes;\n", self.place())
            }
            2 => format!("spare += sub_group_{}_add((uint){value} + id);\n", self.pick(&["reduce", "scan_inclusive"])),
            3 => format!("spare += sub_group_broadcast((uint){value} + id, {}u);\n", self.random.usize(..GROUP % 32)),
            _ => format!(
                "tile[id % {GROUP}] = {value} + spare; barrier(CLK_LOCAL_MEM_FENCE);\n\
                 spare += tile[(id + {}) % {GROUP}] * 5; barrier(CLK_LOCAL_MEM_FENCE);\n",
                self.random.usize(1..GROUP)
            ),
        }
    }

    fn call(&mut self, context: Context) -> String {
        let kind = if context.is_together && self.random.bool() { "team" } else { "lone" };
        let (form, value, target) =
            (self.pick(&["called", "inlined"]), self.expression(1, false), self.pick(&["c", "spare"]));
        format!("{}votes = {kind}_{form}(in, marks, tile, id, n, {value}, &{target}); b ^= votes;\n", self.place())
    }

    /// A condition for a branch, and the context of its arms.
    fn test(&mut self, context: Context) -> (String, Context) {
        if context.is_together && self.random.bool() {
            (self.shared_condition(), context.inner(true))
        } else {
            (self.condition(1, false), context.inner(false))
        }
    }

    fn jump(&mut self, context: Context) -> String {
        let (jump, is_free) = match context.may_break.filter(|_| self.random.u8(..4) > 0) {
            Some(is_free) => (self.pick(&["break", "break", "continue"]), is_free),
            None => ("goto end", context.may_return),
        };
        let test = match (is_free, jump) {
            (true, "goto end") => format!("({} && {} % 3 == 0)", self.condition(1, false), self.expression(1, false)),
            (true, _) => self.condition(1, false),
            (false, "break" | "continue") if context.is_together && self.random.bool() => self.shared_condition(),
            (false, _) => self.false_condition(),
        };
        let last = if context.may_exchange && self.random.bool() {
            self.exchange(context.inner(false))
        } else {
            "a++;".to_owned()
        };
        if self.random.u8(..4) == 0 {
            // The optimiser sees through the flag.
            format!("{{ uint found = 0; if {test} {{ {last} found = 1; }} if (found) {jump}; }}\n")
        } else {
            format!("if {test} {{ {last} {jump}; }}\n")
        }
    }

    fn choice(&mut self, context: Context) -> String {
        let (test, inner) = self.test(context);
        let yes = self.block(inner);
        if self.random.bool() {
            format!("if {test} {yes}")
        } else {
            format!("if {test} {yes} else {}", self.block(inner))
        }
    }

    fn jump_into_arm(&mut self, context: Context) -> String {
        let (label, inner) = (self.number(), context.inner(false));
        let (jumps, test) = (self.condition(1, false), self.condition(1, false));
        let [first, second, third] = [(); 3].map(|()| self.block(inner));
        format!("if {jumps} goto arm{label};\nif {test} {first} else {{ {second} arm{label}: {third} }}\n")
    }

    /// A number to switch or count by, and the context of what depends on it.
    fn selector(&mut self, context: Context) -> (String, Context) {
        if context.is_together && self.random.u8(..3) > 0 {
            (self.shared_number(), context.inner(true))
        } else {
            let uniform = self.random.bool();
            (self.expression(1, uniform), context.inner(false))
        }
    }

    fn switch(&mut self, context: Context) -> String {
        let (selector, inner) = self.selector(context);
        let mut cases = String::new();
        for case in 0..self.random.u32(2..6) {
            let body = self.block(Context { depth: inner.depth.min(1), ..inner });
            cases += &format!("case {}: {body}{}\n", case + case / 2, self.pick(&["break;", ""]));
        }
        format!("switch ({selector} % 7) {{\n{cases}default: c++;\n}}\n")
    }

    /// Writes a loop with `write`, which gets its number and the name of its counter.
    fn in_loop(&mut self, write: impl FnOnce(&mut Self, usize, &str) -> String) -> String {
        let number = self.number();
        let counter = format!("round{number}");
        self.declared.push(counter.clone());
        self.loops.push(number);
        self.counters.push(counter.clone());
        let text = write(self, number, &counter);
        self.loops.pop();
        self.counters.pop();
        format!("{counter} = 0;\n{text}")
    }

    fn counted_loop(&mut self, context: Context) -> String {
        let (rounds, inner) =
            if self.random.u8(..4) == 0 { ("3".to_owned(), context.inner(true)) } else { self.selector(context) };
        self.in_loop(|writer, _, counter| {
            let body = writer.block(Context { may_break: Some(!inner.is_together), ..inner });
            match writer.random.u8(..3) {
                0 => format!("do {body} while (++{counter} < {rounds} % 4);\n"),
                _ => format!("for (; {counter} < {rounds} % 4; {counter}++) {body}c += u0;\n"),
            }
        })
    }

    /// A loop whose only way out is inside its body.
    fn open_loop(&mut self, context: Context) -> String {
        let (rounds, inner) = self.selector(context);
        self.in_loop(|writer, _, counter| {
            let inner = Context { may_break: None, ..inner };
            let [first, last] = [(); 2].map(|()| writer.block(inner));
            let test = format!("({counter} >= {rounds} % 4)");
            match writer.random.u8(..3) {
                0 => format!("while (1) {{ {first} if (!{test}) {{ {counter}++; continue; }} {last} break; }}\n"),
                1 => {
                    format!("for (uint done = 0; !done; {counter}++) {{ {first} if {test} {{ {last} done = 1; }} }}\n")
                }
                _ => format!("while (1) {{ {first} if {test} {{ {last} break; }} {counter}++; }}\n"),
            }
        })
    }

    /// Duff's device, or a `goto` into an arm of a loop's branch.
    fn cycle_with_entries(&mut self, context: Context) -> String {
        let (selector, mut inner) = self.selector(context);
        let rounds = if inner.is_together { self.shared_number() } else { self.expression(0, false) };
        inner = Context { may_break: None, may_exchange: inner.may_exchange && self.random.u8(..4) > 0, ..inner };
        self.in_loop(|writer, label, counter| {
            let (is_duff, first) = (writer.random.bool(), writer.block(inner));
            let (test, arm) = if is_duff { (String::new(), inner) } else { writer.test(inner) };
            let second = writer.block(arm);
            // With an exchange at the end of each round, no entry lies past the last one.
            let last = if inner.may_exchange { writer.exchange(inner) } else { writer.assignment() };
            let again = format!("(++{counter} < {rounds} % 4)");
            if is_duff {
                format!("switch ({selector} % 3) {{ case 0: do {{ {first} case 1: {second} case 2: {last} }} while {again}; }}\n")
            } else {
                format!(
                    "if ({selector} & 1) goto in{label};\ntop{label}: {first} if {test} {{ b++; in{label}: {second} }}\n\
                     {last} if {again} goto top{label};\n"
                )
            }
        })
    }

    /// Some work-items enter a loop past its exchanges, so all still reach each one equally often.
    fn late_entry(&mut self, context: Context) -> String {
        let (jumps, rounds) = (self.condition(1, false), self.shared_number());
        let inner = Context { may_break: None, ..context.inner(true) };
        self.in_loop(|writer, label, counter| {
            let (exchange, first) = (writer.exchange(inner), writer.block(inner));
            let rest = writer.block(Context { is_together: false, may_exchange: false, ..inner });
            format!(
                "if {jumps} goto in{label};\n\
                 while (1) {{ {exchange}{first} if (++{counter} >= {rounds} % 4) break; in{label}: {rest} }}\n"
            )
        })
    }
}
