//! From text to a [`Module`]. Attributes and flags that make no difference here are skipped.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::lexer::{Token, tokens, unescape};
use super::{Block, Function, Instruction, Metadata, Module, Parameter, Type, Typed, Value, Variable};
use crate::prepare::RESTRICT;

const CASTS: [&str; 13] = [
    "trunc",
    "zext",
    "sext",
    "fptrunc",
    "fpext",
    "fptoui",
    "fptosi",
    "uitofp",
    "sitofp",
    "ptrtoint",
    "inttoptr",
    "bitcast",
    "addrspacecast",
];
const BINARY: [&str; 20] = [
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor", "fadd", "fsub",
    "fmul", "fdiv", "frem", "icmp", "fcmp",
];
const CONSTANTS: [&str; 10] =
    ["true", "false", "null", "undef", "poison", "zeroinitializer", "c", "splat", "getelementptr", "none"];

/// The error is a line that cannot be read. An instruction that cannot be read stays, as its opcode, to be refused
/// with its source line if a kernel reaches it.
pub fn parse(text: &str) -> Result<Module<'_>, &str> {
    let definitions = text.lines().filter(|line| line.starts_with('%')).filter_map(|line| match tokens(line)[..] {
        [Token::Local(name), _, _, ref rest @ ..] => Some((name, rest.to_vec())),
        _ => None,
    });
    let named = NamedTypes { definitions: definitions.collect(), known: RefCell::default() };
    let (mut module, mut lines) = (Module { metadata: Metadata::of(text), ..Module::default() }, text.lines());
    while let Some(line) = lines.next() {
        if line.starts_with('@') {
            let (name, variable) = Parser::new(tokens(line), &named).variable().ok_or(line)?;
            module.variables.insert(name, variable);
        } else if line.starts_with("attributes ") && line.contains(r#""uniform-work-group-size""#) {
            let is_allowed = line.contains(r#""uniform-work-group-size"="false""#);
            *module.allows_partial_groups.get_or_insert(true) &= is_allowed;
        } else if let Some(text) = line.strip_prefix("module asm ") {
            module.assembly.push(text.trim_matches('"'));
        } else if line.starts_with("define ") {
            let mut function = Parser::new(tokens(line), &named).header().ok_or(line)?;
            read_body(&mut function, &mut lines, &named);
            module.functions.push(function);
        }
    }
    module.named_types = named.known.into_inner();
    Ok(module)
}

/// The result type in a `declare` line, unless that is a named struct.
pub fn declared_result(line: &str) -> Option<Type> {
    let mut tokens = tokens(line);
    tokens.retain(|token| !matches!(token, Token::Meta(_)));
    Parser::new(tokens, &NamedTypes::default()).ty()
}

fn read_body<'a>(function: &mut Function<'a>, lines: &mut std::str::Lines<'a>, named: &NamedTypes<'a>) {
    while let Some(line) = lines.next().filter(|&line| line != "}") {
        let mut all = tokens(line);
        while all.first() == Some(&Token::Word("switch")) && !all.contains(&Token::Mark(']')) {
            all.extend(tokens(lines.next().unwrap_or("]")));
        }
        match all[..] {
            [] => continue,
            [Token::Word(record), ..] if record.starts_with("#dbg") => continue,
            [Token::Word(label) | Token::Text(label), Token::Mark(':')] => {
                function.blocks.push(Block { label: label.to_owned(), instructions: Vec::new() });
                continue;
            }
            _ => {}
        }
        if function.blocks.is_empty() {
            // An entry block without a label takes the next number.
            let numbered = function.parameters.iter().filter(|parameter| parameter.name.parse::<u32>().is_ok());
            function.blocks.push(Block { label: numbered.count().to_string(), instructions: Vec::new() });
        }
        let last = function.blocks.len() - 1;
        function.blocks[last].instructions.push(Parser::new(all, named).statement());
    }
}

#[derive(Default)]
struct NamedTypes<'a> {
    definitions: HashMap<&'a str, Vec<Token<'a>>>,
    known: RefCell<HashMap<&'a str, Type>>,
}

struct Parser<'a, 'n> {
    tokens: Vec<Token<'a>>,
    at: usize,
    named: &'n NamedTypes<'a>,
}

impl<'a, 'n> Parser<'a, 'n> {
    fn new(tokens: Vec<Token<'a>>, named: &'n NamedTypes<'a>) -> Self {
        Self { tokens, at: 0, named }
    }

    fn peek(&self) -> Option<Token<'a>> {
        self.tokens.get(self.at).copied()
    }

    fn next(&mut self) -> Option<Token<'a>> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == Some(token);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, mark: char) -> Option<()> {
        self.eat(Token::Mark(mark)).then_some(())
    }

    fn word(&mut self) -> Option<&'a str> {
        if let Token::Word(word) = self.next()? { Some(word) } else { None }
    }

    fn text(&mut self) -> Option<&'a str> {
        if let Token::Text(text) = self.next()? { Some(text) } else { None }
    }

    fn label(&mut self) -> Option<&'a str> {
        self.eat(Token::Word("label"));
        if let Token::Local(name) = self.next()? { Some(name) } else { None }
    }

    /// The items up to `end`, between commas.
    fn list<T>(&mut self, end: char, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(Token::Mark(end)) {
            items.push(item(self)?);
            self.eat(Token::Mark(','));
        }
        Some(items)
    }

    /// Skips one attribute, with what it has in parentheses.
    fn skip(&mut self) -> Option<()> {
        if self.next()? == Token::Word("align") {
            self.next()?;
        }
        self.skip_parentheses()
    }

    fn skip_parentheses(&mut self) -> Option<()> {
        let mut depth = usize::from(self.eat(Token::Mark('(')));
        while depth > 0 {
            match self.next()? {
                Token::Mark('(') => depth += 1,
                Token::Mark(')') => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }

    /// The number after `keyword` among the tokens from `start` on.
    fn number_after(&self, keyword: Token, start: usize, end: usize) -> Option<u32> {
        let rest = self.tokens[start..end].iter().skip_while(|&&token| token != keyword).skip(1);
        rest.take(2).find_map(|token| match token {
            Token::Word(digits) | Token::Meta(digits) => digits.parse().ok(),
            _ => None,
        })
    }

    /// The next type, after any flags and attributes.
    fn ty(&mut self) -> Option<Type> {
        loop {
            let start = self.at;
            return Some(match self.next()? {
                Token::Word("void" | "opaque" | "metadata" | "target") => {
                    self.skip_parentheses().map(|()| Type::Void)?
                }
                Token::Word("bfloat" | "fp128" | "x86_fp80" | "ppc_fp128" | "token" | "vscale") => return None,
                Token::Word("half") => Type::Float(16),
                Token::Word("float") => Type::Float(32),
                Token::Word("double") => Type::Float(64),
                Token::Word("ptr") => {
                    if self.peek() == Some(Token::Word("addrspace")) {
                        self.skip()?;
                    }
                    Type::Pointer(self.number_after(Token::Word("addrspace"), start, self.at).unwrap_or(0))
                }
                Token::Word(word) => match word.strip_prefix('i').and_then(|bits| bits.parse().ok()) {
                    Some(bits) => Type::Int(bits),
                    None => {
                        self.at = start;
                        self.skip()?;
                        continue;
                    }
                },
                Token::Local(name) => self.named_type(name)?,
                Token::Mark('{') => Type::Struct { fields: self.list('}', Self::ty)?.into(), packed: false },
                Token::Mark('<') if self.eat(Token::Mark('{')) => {
                    let fields = self.list('}', Self::ty)?.into();
                    self.expect('>').map(|()| Type::Struct { fields, packed: true })?
                }
                Token::Mark(open @ ('<' | '[')) => {
                    let (count, element) = (self.word()?.parse::<u64>().ok()?, Rc::new(self.ty()?));
                    self.next()?;
                    if open == '[' { Type::Array(count, element) } else { Type::Vector(count as u32, element) }
                }
                _ => return None,
            });
        }
    }

    fn named_type(&self, name: &'a str) -> Option<Type> {
        if !self.named.known.borrow().contains_key(name) {
            // A type that holds itself then holds nothing.
            self.named.known.borrow_mut().insert(name, Type::Void);
            let ty = Self::new(self.named.definitions.get(name)?.clone(), self.named).ty()?;
            self.named.known.borrow_mut().insert(name, ty);
        }
        self.named.known.borrow().get(name).cloned()
    }

    fn typed(&mut self) -> Option<Typed<'a>> {
        let ty = self.ty()?;
        self.value_of(ty)
    }

    /// The next value, after any attributes.
    fn value_of(&mut self, ty: Type) -> Option<Typed<'a>> {
        let start = self.at;
        while matches!(self.peek()?, Token::Word(word) if !starts_value(word)) {
            self.skip()?;
        }
        let alignment = self.number_after(Token::Word("align"), start, self.at).unwrap_or(1);
        let value = match self.next()? {
            Token::Local(name) => Value::Local(name),
            Token::Global(name) => Value::Global(name),
            Token::Word("true") => Value::Bits(1),
            Token::Word("false" | "null" | "zeroinitializer" | "none") => Value::Zero,
            Token::Word("undef" | "poison") | Token::Meta(_) => Value::Undefined,
            Token::Word("c") => match self.next()? {
                Token::Text(text) => Value::Bytes(unescape(text)),
                _ => return None,
            },
            Token::Word("splat") => {
                self.expect('(')?;
                Value::Elements(vec![self.list(')', Self::typed)?.pop()?; ty.element_count()])
            }
            Token::Word(number) if is_number(number) => Value::Bits(bits_of(number, &ty)?),
            Token::Word(opcode) => Value::Expression(Box::new(self.expression(opcode)?)),
            Token::Mark('<') if self.eat(Token::Mark('{')) => {
                let fields = self.list('}', Self::typed)?;
                self.expect('>').map(|()| Value::Elements(fields))?
            }
            Token::Mark('<') => Value::Elements(self.list('>', Self::typed)?),
            Token::Mark('[') => Value::Elements(self.list(']', Self::typed)?),
            Token::Mark('{') => Value::Elements(self.list('}', Self::typed)?),
            _ => return None,
        };
        Some(Typed { ty, value, alignment })
    }

    fn expression(&mut self, opcode: &'a str) -> Option<Instruction<'a>> {
        let mut expression = blank(opcode);
        if opcode.ends_with("cmp") {
            expression.detail = self.word()?;
        }
        while !self.eat(Token::Mark('(')) {
            self.next()?;
        }
        if opcode == "getelementptr" {
            expression.ty = self.ty()?;
            self.expect(',')?;
        }
        expression.operands = self.list(')', |parser| {
            let operand = parser.typed()?;
            if parser.eat(Token::Word("to")) {
                expression.ty = parser.ty()?;
            }
            Some(operand)
        })?;
        Some(expression)
    }

    fn variable(&mut self) -> Option<(&'a str, Variable<'a>)> {
        let Token::Global(name) = self.next()? else { return None };
        let kind = self.tokens.iter().position(|token| matches!(token, Token::Word("global" | "constant")))?;
        self.at = kind + 1;
        let ty = self.ty()?;
        let is_defined = self.peek().is_some_and(|token| token != Token::Mark(','));
        let initial = if is_defined { Some(self.value_of(ty.clone())?.value) } else { None };
        let alignment = self.number_after(Token::Word("align"), self.at, self.tokens.len());
        let variable = Variable {
            space: self.number_after(Token::Word("addrspace"), 0, kind).unwrap_or(0),
            alignment: alignment.unwrap_or(ty.alignment() as u32),
            is_constant: self.tokens[kind] == Token::Word("constant"),
            initial,
            ty,
        };
        Some((name, variable))
    }

    fn header(&mut self) -> Option<Function<'a>> {
        let returns = self.ty()?;
        let Token::Global(name) = self.next()? else { return None };
        self.expect('(')?;
        let parameters = self.list(')', Self::parameter)?;
        let attachments = self.tokens[self.at..].windows(2).filter_map(|pair| match *pair {
            [Token::Meta(kind), Token::Meta(node)] => Some((kind, node.parse().ok()?)),
            _ => None,
        });
        let attachments: HashMap<_, _> = attachments.collect();
        // clang makes a kernel of each block that is enqueued, which no host can launch.
        let is_kernel = attachments.contains_key("kernel_arg_addr_space") && !name.contains("_block_invoke");
        Some(Function { name, is_kernel, returns, parameters, blocks: Vec::new(), attachments })
    }

    fn parameter(&mut self) -> Option<Parameter<'a>> {
        let (ty, start, mut by_value) = (self.ty()?, self.at, None);
        let name = loop {
            match self.peek()? {
                Token::Local(_) => break self.label()?,
                Token::Word("byval") => {
                    self.at += 2;
                    by_value = self.list(')', Self::ty)?.pop();
                }
                _ => self.skip()?,
            }
        };
        let read_only = self.tokens[start..self.at].iter().any(|t| matches!(t, Token::Word("readonly" | "readnone")));
        let alignment = self.number_after(Token::Word("align"), start, self.at).unwrap_or(1);
        let is_restricted =
            self.tokens[start..self.at].iter().any(|t| matches!(t, Token::Word("noalias") | Token::Text(RESTRICT)));
        Some(Parameter { name, ty, by_value, read_only, is_restricted, alignment })
    }

    fn statement(&mut self) -> Instruction<'a> {
        let result = match self.tokens[..] {
            [Token::Local(name), Token::Mark('='), ..] => Some(name),
            _ => None,
        };
        self.at = 2 * usize::from(result.is_some());
        let _ = ["tail", "musttail", "notail"].map(|word| self.eat(Token::Word(word)));
        let opcode = self.word().unwrap_or_default();
        let has = |word| self.tokens.contains(&Token::Word(word));
        // LLVM turns a sum into an `or` where no bit is in both. As a sum it can become an access's offset.
        let opcode = if opcode == "or" && has("disjoint") && has("i32") { "add" } else { opcode };
        let (is_volatile, excludes_nans) = (has("volatile"), has("nnan") || has("fast"));
        let detail = if has("atomic") { "atomic" } else { "" };
        let mut instruction = Instruction { result, detail, is_volatile, excludes_nans, ..blank(opcode) };
        if self.operands(&mut instruction).is_none() {
            instruction = Instruction { detail: opcode, ..blank("unreadable") };
        }
        let end = self.tokens.len();
        instruction.alignment = self.number_after(Token::Word("align"), self.at, end).unwrap_or(1);
        instruction.location = self.number_after(Token::Meta("dbg"), 0, end);
        instruction
    }

    fn operands(&mut self, instruction: &mut Instruction<'a>) -> Option<()> {
        let Instruction { opcode, detail, constraints, ty, operands, labels, indices, .. } = instruction;
        match *opcode {
            "unreachable" | "fence" => return Some(()),
            "ret" if self.peek() == Some(Token::Word("void")) => return Some(()),
            "call" => {
                *ty = self.ty()?;
                self.skip_parentheses()?;
                if self.eat(Token::Word("asm")) {
                    while matches!(self.peek()?, Token::Word(_)) {
                        self.next();
                    }
                    (*opcode, *detail) = ("asm", self.text()?);
                    self.expect(',')?;
                    *constraints = self.text()?;
                } else {
                    let Token::Global(name) = self.next()? else { return None };
                    *detail = name;
                }
                self.expect('(')?;
                return self.list(')', Self::typed).map(|arguments| *operands = arguments);
            }
            "phi" => {
                *ty = self.ty()?;
                while self.eat(Token::Mark('[')) {
                    operands.push(self.value_of(ty.clone())?);
                    self.expect(',')?;
                    labels.push(self.label()?);
                    self.expect(']')?;
                    self.eat(Token::Mark(','));
                }
                return Some(());
            }
            "load" | "alloca" | "getelementptr" => *ty = self.ty()?,
            "atomicrmw" => {
                self.eat(Token::Word("volatile"));
                *detail = self.word()?;
            }
            _ if BINARY.contains(opcode) => {
                // The predicate is the last word before the type.
                let flags = ["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "samesign"];
                while flags.iter().any(|flag| self.eat(Token::Word(flag))) {}
                if opcode.ends_with("cmp") {
                    *detail = self.word()?;
                }
                let first = self.typed()?;
                self.expect(',')?;
                *operands = vec![first.clone(), self.value_of(first.ty)?];
                return Some(());
            }
            _ if CASTS.contains(opcode) => {
                operands.push(self.typed()?);
                return self.ty().map(|target| *ty = target);
            }
            _ => {}
        }
        // What is left is a list of operands, labels and indices, up to the first attribute.
        let mut is_first = *ty == Type::Void;
        while std::mem::take(&mut is_first) || self.eat(Token::Mark(',')) || *opcode == "switch" {
            self.eat(Token::Mark(if *opcode == "switch" { '[' } else { ',' }));
            match self.peek()? {
                Token::Word("align" | "addrspace") | Token::Meta(_) | Token::Mark(']') => break,
                Token::Word("label") => labels.push(self.label()?),
                Token::Word(index) if is_number(index) => indices.push(self.word()?.parse().ok()?),
                _ => operands.push(self.typed()?),
            }
        }
        Some(())
    }
}

fn blank(opcode: &str) -> Instruction<'_> {
    Instruction {
        result: None,
        opcode,
        detail: "",
        constraints: "",
        ty: Type::Void,
        operands: Vec::new(),
        labels: Vec::new(),
        indices: Vec::new(),
        alignment: 1,
        is_volatile: false,
        excludes_nans: false,
        location: None,
    }
}

fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit() || c == '-')
}

fn starts_value(word: &str) -> bool {
    is_number(word) || CONSTANTS.contains(&word) || CASTS.contains(&word) || BINARY.contains(&word)
}

/// A float is written as the double with its value, in decimal or as its bits.
fn bits_of(number: &str, ty: &Type) -> Option<i128> {
    let Type::Float(bits) = *ty else { return number.parse().ok() };
    let double = match (number.strip_prefix("0xH"), number.strip_prefix("0x")) {
        (Some(half), _) => return i128::from_str_radix(half, 16).ok(),
        (_, Some(digits)) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        _ => number.parse().ok()?,
    };
    let raw = double.to_bits();
    Some(match bits {
        64 => raw.into(),
        // A cast need not keep a NaN's payload.
        _ if double.is_nan() => (raw >> 32 & 0xff80_0000 | raw >> 29 & 0x7f_ffff).into(),
        _ => (double as f32).to_bits().into(),
    })
}
