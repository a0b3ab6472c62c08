//! Every overload that clang declares of a floating-point built-in function builds, and agrees with the scalar one.

use std::collections::BTreeSet;
use std::process::Command;

use fastrand::Rng;

use super::specification::requirements;
use super::{Rig, Setup};
use crate::support::has_compiler;

/// The other functions that take or give floats start with one of these, and have tests of their own.
const OTHER_FAMILIES: [&str; 19] = [
    "amd_",
    "arm_",
    "async_",
    "atomic_",
    "bitselect",
    "convert_",
    "get_image",
    "intel_",
    "is",
    "prefetch",
    "read_image",
    "select",
    "shuffle",
    "signbit",
    "sub_group",
    "vload",
    "vstore",
    "work_group",
    "write_image",
];
const GEOMETRIC: [&str; 5] = ["cross", "distance", "dot", "length", "normalize"];
const WORK_ITEMS: usize = 4;
/// A program of this many kernels stays within the limit on code.
const KERNELS_IN_A_PROGRAM: usize = 40;

struct Declaration {
    result: Type,
    name: String,
    parameters: Vec<Type>,
}

struct Type {
    element: String,
    width: usize,
    /// A pointer's address space.
    space: Option<String>,
}

impl Type {
    fn parse(text: &str) -> Self {
        let words: Vec<_> = text.split([' ', '*']).filter(|word| !word.is_empty()).collect();
        let (qualifiers, names): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| word.starts_with("__"));
        let element = names[0].trim_end_matches(|c: char| c.is_ascii_digit());
        let space = text.contains('*').then(|| qualifiers.first().unwrap_or(&"__generic").to_string());
        Self { element: element.to_owned(), width: names[0][element.len()..].parse().unwrap_or(1), space }
    }

    fn with_element(&self, element: &str) -> String {
        if self.width == 1 { element.to_owned() } else { format!("{element}{}", self.width) }
    }

    fn name(&self) -> String {
        self.with_element(&self.element)
    }

    /// An element of a variable of this type. A scalar stands for each.
    fn element_of(&self, variable: &str, index: usize) -> String {
        if self.width == 1 { variable.to_owned() } else { format!("{variable}.s{index:x}") }
    }
}

fn declarations(standard: &str) -> Vec<Declaration> {
    let candidates = std::env::var("VENTUS_EMU_CLANG").into_iter();
    let candidates = candidates.chain((18..=22).map(|version| format!("clang-{version}"))).chain(["clang".to_owned()]);
    let flags = format!("-x cl --target=spir -cl-std={standard} -cl-no-stdinc -include opencl-c.h -E -P -");
    let mut outputs = candidates.filter_map(|clang| Command::new(clang).args(flags.split(' ')).output().ok());
    let header = String::from_utf8(outputs.next().expect("clang is on the path").stdout).unwrap();
    let parse = |line: &str| {
        let (before, parameters) = line.trim().strip_suffix(");")?.rsplit_once('(')?;
        let name = before.trim_end().rsplit([' ', ')']).next()?;
        let has_floats = ["half", "float", "double"].iter().any(|float| line.contains(float));
        if !has_floats || !line.contains("overloadable") || OTHER_FAMILIES.iter().any(|other| name.starts_with(other)) {
            return None;
        }
        let parameters = parameters.split(',').map(Type::parse).collect();
        Some(Declaration { result: Type::parse(before.split(' ').next()?), name: name.to_owned(), parameters })
    };
    header.lines().filter_map(parse).collect()
}

impl Declaration {
    /// A kernel that counts the elements in which the overload differs from the plainer one.
    fn kernel(&self, kernel_name: &str) -> String {
        let mut text = format!(
            "kernel void {kernel_name}(global void *floats, global void *room, global void *differences) {{\n\
             global float *in = floats;\n global double16 *scratch = room;\n size_t id = ITEM;\n local double16 shared[{WORK_ITEMS}];\n double16 own;\n uint count = 0;\n"
        );
        for (position, parameter) in self.parameters.iter().enumerate() {
            let (name, element) = (parameter.name(), &parameter.element);
            text += &match parameter.space.as_deref() {
                Some("__private") => format!("private {name} *a{position} = (private {name} *)&own;\n"),
                Some("__local") => format!("local {name} *a{position} = (local {name} *)&shared[id];\n"),
                Some("__global") => format!("global {name} *a{position} = (global {name} *)&scratch[id];\n"),
                Some(_) => format!(
                    "{name} *a{position} = id == 0 ? (void *)&own : id == 1 ? (void *)&shared[id] : (void *)&scratch[id];\n"
                ),
                None => {
                    let cast = if element.starts_with('u') { "(int)" } else { "" };
                    let value = |index| format!("({element}){cast}in[id + {}]", 16 * position + index);
                    let values: Vec<_> = (0..parameter.width).map(value).collect();
                    format!("{name} a{position} = ({name})({});\n", values.join(", "))
                }
            };
        }
        let arguments: Vec<_> = (0..self.parameters.len()).map(|position| format!("a{position}")).collect();
        text += &format!("{} result = {}({});\n", self.result.name(), self.name, arguments.join(", "));
        let exact_name = self.name.trim_start_matches("fast_");
        text +=
            &if GEOMETRIC.contains(&exact_name) { self.against_doubles(exact_name) } else { self.against_scalars() };
        text + "((global uint *)differences)[id] = count;\n}\n"
    }

    fn against_doubles(&self, name: &str) -> String {
        let widened = |(position, it): (usize, &Type)| format!("convert_{}(a{position})", it.with_element("double"));
        let arguments: Vec<_> = self.parameters.iter().enumerate().map(widened).collect();
        let mut text = format!("{} exact = {name}({});\n", self.result.with_element("double"), arguments.join(", "));
        for index in 0..self.result.width {
            let [found, exact] = ["result", "exact"].map(|variable| self.result.element_of(variable, index));
            text += &format!("count += !(fabs({found} - {exact}) < 0.02);\n");
        }
        text
    }

    fn against_scalars(&self) -> String {
        let mut text = String::new();
        for index in 0..self.result.width {
            let (mut arguments, mut before, mut after) = (Vec::new(), String::new(), String::new());
            for (position, parameter) in self.parameters.iter().enumerate() {
                if parameter.space.is_some() {
                    before = format!("{} second;", parameter.element);
                    after = format!(
                        "count += DIFFER(second, {});",
                        parameter.element_of(&format!("(*a{position})"), index)
                    );
                    arguments.push("&second".to_owned());
                } else {
                    arguments.push(parameter.element_of(&format!("a{position}"), index));
                }
            }
            let (call, found) =
                (format!("{}({})", self.name, arguments.join(", ")), self.result.element_of("result", index));
            text += &format!(
                "{{ {before} {} first = {call}; count += DIFFER(first, {found}); {after} }}\n",
                self.result.element
            );
        }
        text
    }
}

/// Checks a seeded choice of one in `rarity`.
fn check_overloads(rarity: u32) {
    let mut random = Rng::with_seed(3);
    let mut number = || (0.1 + 3.0 * random.f32().powi(2)) * if random.u8(..4) == 0 { -1.0 } else { 1.0 };
    let inputs: Vec<_> = (0..64).flat_map(|_| number().to_le_bytes()).collect();
    let setups = [("CL1.2", ["-O0", "-O2"]), ("CL2.0", ["-O0 -cl-std=CL2.0", "-O2 -cl-std=CL2.0"])];
    for (standard, options) in setups {
        // OpenCL C 2.0 differs only in its generic pointers.
        let is_new = |it: &Declaration| standard == "CL1.2" || it.parameters.iter().any(|it| it.space.is_some());
        let chosen: Vec<_> =
            declarations(standard).into_iter().filter(|it| is_new(it) && random.u32(..rarity) == 0).collect();
        assert!(!chosen.is_empty());
        for group in chosen.chunks(KERNELS_IN_A_PROGRAM) {
            let kernels: Vec<_> = group.iter().enumerate().map(|(index, it)| it.kernel(&format!("k{index}"))).collect();
            let source = "#define DIFFER(a, b) (a != b && (a == a || b == b))\n".to_owned() + &kernels.concat();
            let mut rig = Rig::new(&source, Setup::in_lanes(options[random.usize(..2)]));
            for (index, kernel) in kernels.iter().enumerate() {
                let counts =
                    rig.run(&format!("k{index}"), WORK_ITEMS, &[&inputs, &[0; 128 * WORK_ITEMS]], 4 * WORK_ITEMS);
                assert_eq!(counts, Ok(vec![0; 4 * WORK_ITEMS]), "{kernel}");
            }
        }
    }
}

#[test]
fn every_declared_function_has_a_requirement() {
    if !has_compiler() {
        return;
    }
    let mut required = BTreeSet::new();
    for requirement in requirements() {
        let name = requirement.expression.trim_start_matches('(').split('(').next().unwrap();
        required.extend(requirement.formats.iter().map(|format| format!("{name} of {}", format.name())));
    }
    let described = |it: Declaration| {
        let float = if it.name == "ilogb" { &it.parameters[0] } else { &it.result };
        format!("{} of {}", it.name, float.element)
    };
    let declared: BTreeSet<_> = declarations("CL3.0").into_iter().map(described).collect();
    assert_eq!(declared, required);
}

#[test]
fn a_sample_of_overloads_agrees_with_the_scalars() {
    if has_compiler() {
        check_overloads(40);
    }
}

#[test]
#[ignore = "it builds over two thousand kernels"]
fn all_overloads_agree_with_the_scalars() {
    if has_compiler() {
        check_overloads(1);
    }
}
