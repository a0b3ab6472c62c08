//! Writes the function that a program's call of one overload reaches, in OpenCL C.

use super::mangling::Type;

const ROUNDINGS: [(&str, &str); 4] =
    [("_rte", "ROUND_RTE"), ("_rtz", "ROUND_RTZ"), ("_rtp", "ROUND_RTP"), ("_rtn", "ROUND_RTN")];

/// What a name such as `convert_int4_sat_rte` has after its stem. The length is left out, since the types show it.
#[derive(Default)]
pub struct Suffixes<'a> {
    saturates: bool,
    /// One of the `ROUND_` constants of `library.h`.
    rounding: Option<&'a str>,
}

impl<'a> Suffixes<'a> {
    /// Also returns the stem.
    pub fn split_from(name: &'a str) -> (&'a str, Self) {
        let rounded = ROUNDINGS.iter().find_map(|&(suffix, rounding)| Some((name.strip_suffix(suffix)?, rounding)));
        let name = rounded.map_or(name, |(rest, _)| rest);
        let saturated = name.strip_suffix("_sat");
        let stem = saturated.unwrap_or(name).trim_end_matches(|c: char| c.is_ascii_digit());
        (stem, Self { saturates: saturated.is_some(), rounding: rounded.map(|(_, rounding)| rounding) })
    }
}

pub struct Entry<'a> {
    pub symbol: &'a str,
    /// The library's function or macro that does the work.
    pub function: &'a str,
    pub suffixes: Suffixes<'a>,
    pub result: Type,
    pub parameters: Vec<Type>,
}

impl Entry<'_> {
    /// `number` tells the entries of a unit apart.
    pub fn definition(&self, number: usize, is_by_element: bool) -> String {
        let Self { symbol, result, parameters, suffixes, .. } = self;
        let list: Vec<_> = parameters.iter().enumerate().map(|(index, ty)| format!("{ty} a{index}")).collect();
        let header =
            format!("{result} entry{number}({})", if list.is_empty() { "void".into() } else { list.join(", ") });
        let element = parameters.first().unwrap_or(result).element;
        let (length, saturates) = (self.length(), u8::from(suffixes.saturates));
        let rounding = suffixes.rounding.unwrap_or("ROUND_BY_DEFAULT");
        let body = if is_by_element { self.call_for_each_element() } else { self.one_call() };
        format!(
            "__attribute__((always_inline)) {header} __asm__(\"{symbol}\");\n{header} {{\n\
             typedef {result} Result; typedef {element} Element;\n\
             enum {{ LENGTH = {length}, SATURATES = {saturates}, ROUNDING = {rounding} }};\n{body}}}\n"
        )
    }

    fn length(&self) -> usize {
        let mut lengths = std::iter::once(&self.result).chain(&self.parameters).map(|ty| ty.length);
        lengths.find(|&length| length > 1).unwrap_or(1)
    }

    fn has_result(&self) -> bool {
        self.result.element != "void"
    }

    fn one_call(&self) -> String {
        let arguments: Vec<_> = (0..self.parameters.len()).map(|index| format!("a{index}")).collect();
        let call = format!("{}({})", self.function, arguments.join(", "));
        match self.result.length {
            _ if !self.has_result() => format!("{call};\n"),
            1 => format!("return {call};\n"),
            // Vectors that differ only in their sign do not convert.
            _ => format!("return as_{}({call});\n", self.result),
        }
    }

    /// A second result, as of `frexp`, is gathered in private memory and stored at the end.
    fn is_second_result(&self, parameter: &Type) -> bool {
        parameter.is_pointer && self.has_result() && !parameter.qualifiers.contains("const")
    }

    fn call_for_each_element(&self) -> String {
        let (mut before, mut after) = (String::new(), String::new());
        for (index, parameter) in self.parameters.iter().enumerate() {
            if self.is_second_result(parameter) {
                before += &format!("{} whole{index}; {} part{index};\n", parameter.value(), parameter.element);
                after += &format!("*a{index} = whole{index};\n");
            }
        }
        if self.has_result() {
            before += "Result result;\n";
            after += "return result;\n";
        }
        let calls: String = (0..self.length()).map(|position| self.call_for_element(position)).collect();
        before + &calls + &after
    }

    fn call_for_element(&self, position: usize) -> String {
        let component = |ty: &Type| if ty.length == 1 { String::new() } else { format!(".s{position:x}") };
        let (mut arguments, mut gathering) = (Vec::new(), String::new());
        for (index, parameter) in self.parameters.iter().enumerate() {
            if self.is_second_result(parameter) {
                arguments.push(format!("&part{index}"));
                gathering += &format!(" whole{index}{} = part{index};", component(parameter));
            } else if parameter.is_pointer {
                arguments.push(format!("a{index}"));
            } else {
                arguments.push(format!("a{index}{}", component(parameter)));
            }
        }
        let target = if self.has_result() { format!("result{} = ", component(&self.result)) } else { String::new() };
        format!(
            "{{ enum {{ INDEX = {position} }}; {target}{}({});{gathering} }}\n",
            self.function,
            arguments.join(", ")
        )
    }
}
