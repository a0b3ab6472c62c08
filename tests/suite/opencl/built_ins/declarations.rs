//! Every built-in function that clang's own header declares for our extensions can be called and linked.

use std::collections::HashSet;
use std::process::Command;

use ventus_compiler::toolchain::{self, BuildFlags};

use crate::support::sandbox::Sandbox;
use crate::support::{has_compiler, has_tool};

/// The clang whose `opencl-c.h` is the list.
const CLANG: &str = "clang-19";
const CALLS_IN_A_PROGRAM: usize = 150;
/// A function with one of these in its declaration needs hardware that Ventus lacks.
const LACKING: [&str; 6] = ["image", "sampler_t", "reserve_id_t", "clk_event_t", "queue_t", "ndrange_t"];

struct Declaration {
    result: String,
    name: String,
    parameters: Vec<String>,
}

/// The macros for extensions and features that our builds define, among all that the header tests.
fn advertised_macros(header: &str, standard: &str) -> Vec<String> {
    let words = header.split(|character: char| !character.is_alphanumeric() && character != '_');
    let mut names: Vec<_> = words.filter(|word| word.starts_with("cl_") || word.starts_with("__opencl_c_")).collect();
    names.sort_unstable();
    names.dedup();
    let mut flags = BuildFlags::default();
    flags.add_options(standard).unwrap();
    let kernels: String =
        names.iter().map(|name| format!("#ifdef {name}\nkernel void has{name}() {{}}\n#endif\n")).collect();
    let elf = toolchain::build_text("macros.cl".as_ref(), kernels.as_bytes(), &flags).unwrap().elf;
    let has_kernel = |name: &&str| elf.windows(name.len() + 4).any(|bytes| bytes == format!("has{name}\0").as_bytes());
    names.into_iter().filter(has_kernel).map(str::to_owned).collect()
}

fn declarations(standard: &str) -> Vec<Declaration> {
    let output_of = |command: &mut Command| String::from_utf8(command.output().unwrap().stdout).unwrap();
    let resources = output_of(Command::new(CLANG).arg("-print-resource-dir"));
    let header = std::fs::read_to_string(format!("{}/include/opencl-c.h", resources.trim())).unwrap();
    let mut unit = String::new();
    for name in advertised_macros(&header, standard) {
        unit += &format!("#undef {name}\n#define {name} 1\n");
    }
    let sandbox = Sandbox::new();
    sandbox.write("all.cl", unit + "#include <opencl-c.h>\n");
    let mut preprocess = Command::new(CLANG);
    preprocess.args(["--target=nvptx--", standard, "-cl-no-stdinc", "-Xclang", "-cl-ext=-all", "-E", "-P"]);
    let text = output_of(preprocess.arg(sandbox.path("all.cl")));

    let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
    let text = lines.join(" ");
    let functions = text.split(';').filter(|statement| statement.contains("overloadable"));
    functions.filter(|statement| !LACKING.iter().any(|word| statement.contains(word))).map(parse).collect()
}

fn parse(statement: &str) -> Declaration {
    let mut plain = statement.to_owned();
    while let Some(start) = plain.find("__attribute__((") {
        plain.replace_range(start..start + plain[start..].find("))").unwrap() + 2, "");
    }
    let (head, list) = plain.trim().trim_end_matches(')').split_once('(').unwrap();
    let (result, name) = head.trim().rsplit_once(' ').unwrap();
    let parameters = list.split(',').map(str::trim).filter(|&parameter| !matches!(parameter, "void" | ""));
    Declaration { result: result.trim().into(), name: name.into(), parameters: parameters.map(type_of).collect() }
}

/// A parameter without its name.
fn type_of(parameter: &str) -> String {
    if let Some((pointee, _)) = parameter.split_once('*') {
        return format!("{pointee} *");
    }
    let words: Vec<_> = parameter.split_whitespace().filter(|&word| word != "const").collect();
    words[..if words[0] == "unsigned" { 2 } else { 1 }].join(" ")
}

/// A kernel whose arguments come from memory and whose result goes there, so that the call cannot be folded.
fn kernel_calling(Declaration { result, name, parameters }: &Declaration, number: usize) -> String {
    let argument = |(index, ty): (usize, &String)| match ty.as_str() {
        "event_t" => "0".to_owned(),
        _ if ty.ends_with('*') => format!("({ty})words[{index}]"),
        _ => format!("*(global {ty} *)(words + 32 * {index})"),
    };
    let call = format!("{name}({})", parameters.iter().enumerate().map(argument).collect::<Vec<_>>().join(", "));
    let target = if matches!(result.as_str(), "void" | "event_t") {
        String::new()
    } else {
        format!("*(global {result} *)words = ")
    };
    format!("kernel void k{number}(global uint *words) {{ {target}{call}; }}\n")
}

/// Builds a call of each declaration that `is_chosen`.
fn check(standard: &str, is_chosen: impl FnMut(&Declaration) -> bool) {
    let all = declarations(standard);
    assert!(all.len() > 5000, "only {} declarations were read", all.len());
    let chosen: Vec<_> = all.into_iter().filter(is_chosen).collect();
    println!("{standard}: {} overloads", chosen.len());
    let mut flags = BuildFlags::default();
    flags.add_options(standard).unwrap();
    let mut errors = Vec::new();
    for batch in chosen.chunks(CALLS_IN_A_PROGRAM) {
        let mut source = "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n".to_owned();
        source.extend(batch.iter().enumerate().map(|(number, declaration)| kernel_calling(declaration, number)));
        if let Err(error) = toolchain::build_text("calls.cl".as_ref(), source.as_bytes(), &flags) {
            errors.push(format!("from `{}` on: {error}", batch[0].name));
        }
    }
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}

fn has_tools() -> bool {
    has_compiler() && has_tool(CLANG, Command::new(CLANG).arg("--version"))
}

#[test]
fn one_overload_of_each_function_links() {
    if !has_tools() {
        return;
    }
    let (mut families, mut random) = (HashSet::new(), fastrand::Rng::with_seed(14));
    check("-cl-std=CL3.0", |Declaration { name, .. }| {
        let family = name.split("_rt").next().unwrap().replace(|c: char| c.is_ascii_digit(), "");
        families.insert(if name.starts_with(['v', 'c']) { family } else { name.clone() }) || random.usize(..200) == 0
    });
}

/// Vectors of more than three elements add nothing but time here. The other tests run them.
#[test]
#[ignore = "it builds thousands of kernels"]
fn every_overload_with_short_vectors_links() {
    if !has_tools() {
        return;
    }
    let is_long = |ty: &String| ty.contains(['4', '8', '6']);
    let mut seen = HashSet::new();
    for standard in ["-cl-std=CL1.2", "-cl-std=CL3.0"] {
        check(standard, |Declaration { name, parameters, result }| {
            let has_long_vector = parameters.iter().chain([result]).any(is_long) && !name.contains("sub_group");
            !has_long_vector && seen.insert((name.clone(), parameters.clone()))
        });
    }
}
