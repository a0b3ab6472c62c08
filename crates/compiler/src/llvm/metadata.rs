//! Metadata nodes, each read only when it is asked for: source places and kernel signatures.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::lexer::{Token, tokens, unescape};

#[derive(Default)]
pub struct Metadata<'a> {
    /// The text after `=`, by the node's number or name.
    nodes: HashMap<&'a str, &'a str>,
}

impl<'a> Metadata<'a> {
    pub fn of(module: &'a str) -> Self {
        Self { nodes: module.lines().filter_map(|line| line.strip_prefix('!')?.split_once(" = ")).collect() }
    }

    fn tokens(&self, node: impl ToString) -> Vec<Token<'a>> {
        tokens(self.nodes.get(node.to_string().as_str()).copied().unwrap_or_default())
    }

    fn field(&self, node: u32, name: &str) -> Option<&'a str> {
        self.tokens(node).windows(3).find_map(|window| match *window {
            [Token::Word(key), Token::Mark(':'), Token::Word(text) | Token::Meta(text) | Token::Text(text)] => {
                (key == name).then_some(text)
            }
            _ => None,
        })
    }

    fn number(&self, node: u32, name: &str) -> Option<u32> {
        self.field(node, name)?.parse().ok()
    }

    pub fn strings(&self, node: u32) -> Vec<String> {
        let string = |token| if let Token::Text(text) = token { Some(readable(text)) } else { None };
        self.tokens(node).into_iter().filter_map(string).collect()
    }

    /// The types, numbers and keywords of a list.
    pub fn words(&self, node: u32) -> Vec<&'a str> {
        let word = |token| if let Token::Word(text) = token { Some(text) } else { None };
        self.tokens(node).into_iter().filter_map(word).collect()
    }

    /// The integers of a list, or the nodes that it names.
    pub fn numbers(&self, node: impl ToString) -> Vec<u32> {
        let number = |token| if let Token::Word(text) | Token::Meta(text) = token { text.parse().ok() } else { None };
        self.tokens(node).into_iter().filter_map(number).collect()
    }

    /// The file, line and column of a location or a function. The optimiser leaves line 0 where it merged two.
    pub fn place(&self, node: u32) -> Option<(PathBuf, u32, u32)> {
        let line = self.number(node, "line").filter(|&line| line != 0)?;
        let file = self.number(node, "file").or_else(|| self.number(self.number(node, "scope")?, "file"))?;
        let folder = self.field(file, "directory").filter(|&folder| folder != ".").unwrap_or_default();
        let path = Path::new(&readable(folder)).join(readable(self.field(file, "filename")?));
        Some((path, line, self.number(node, "column").unwrap_or(0)))
    }

    /// Whether any source is OpenCL C 2.0 or later.
    pub fn has_generic_pointers(&self) -> bool {
        self.numbers("opencl.ocl.version").into_iter().any(|version| self.numbers(version).first() >= Some(&2))
    }
}

fn readable(text: &str) -> String {
    String::from_utf8_lossy(&unescape(text)).into_owned()
}
