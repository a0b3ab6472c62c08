//! A source with its includes and macros expanded, in a form that means the same when clang reads it again.
//!
//! The preprocessor leaves the macros in a line such as `#pragma unroll N` as they are, so their definitions must stay.
//! But a macro whose name is still in the code, as when it mentions itself, must not be expanded a second time.

use std::collections::HashSet;

pub struct Preprocessed {
    lines: Vec<Vec<u8>>,
    words_in_code: HashSet<Vec<u8>>,
}

impl Preprocessed {
    pub const OPTIONS: [&str; 3] = ["-E", "-dD", "-fuse-line-directives"];
    /// A line with this word must lie between the source and the headers that come before every source.
    pub const START: &str = "__ventus_source_starts_here";

    /// `printed` is what clang wrote under [`Self::OPTIONS`].
    pub fn of(printed: &[u8]) -> Self {
        let lines = printed.split(|&byte| byte == b'\n').skip_while(|line| !line.starts_with(Self::START.as_bytes()));
        let lines: Vec<_> = lines.skip(1).map(<[u8]>::to_vec).collect();
        let words = lines.iter().filter(|line| !line.starts_with(b"#")).flat_map(|line| words_of(line));
        Self { words_in_code: words.map(<[u8]>::to_vec).collect(), lines }
    }

    /// Every line keeps its number.
    pub fn text(&self) -> Vec<u8> {
        let is_dropped = |line: &[u8]| line.strip_prefix(b"#define ").is_some_and(|macro_| self.is_in_code(macro_));
        let kept: Vec<&[u8]> = self.lines.iter().map(|line| if is_dropped(line) { &[] } else { &line[..] }).collect();
        kept.join(&b'\n')
    }

    /// Each of `defines` is what follows `-D`.
    pub fn defines_to_keep<'a>(&self, defines: &'a [String]) -> impl Iterator<Item = &'a String> {
        defines.iter().filter(|define| !self.is_in_code(define.as_bytes()))
    }

    fn is_in_code(&self, definition: &[u8]) -> bool {
        words_of(definition).next().is_some_and(|name| self.words_in_code.contains(name))
    }
}

fn words_of(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_outside_word = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_$".contains(byte);
    line.split(is_outside_word).filter(|word| !word.is_empty())
}
