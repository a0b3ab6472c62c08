//! The tokens of one line.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword or a number.
    Word(&'a str),
    /// After `%`.
    Local(&'a str),
    /// After `@`.
    Global(&'a str),
    /// After `!`.
    Meta(&'a str),
    /// Between quotes, with its escapes.
    Text(&'a str),
    Mark(char),
}

pub fn tokens(mut rest: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    loop {
        rest = rest.trim_start();
        let Some(first) = rest.chars().next().filter(|&first| first != ';') else { return tokens };
        let after = &rest[first.len_utf8()..];
        let (token, tail) = match first {
            '%' => wrap(Token::Local, name(after)),
            '@' => wrap(Token::Global, name(after)),
            '!' if after.starts_with('"') => wrap(Token::Text, name(after)),
            '!' => wrap(Token::Meta, name(after)),
            '"' => wrap(Token::Text, name(rest)),
            _ if is_in_word(first) => wrap(Token::Word, name(rest)),
            _ => (Token::Mark(first), after),
        };
        tokens.push(token);
        rest = tail;
    }
}

/// The names after each `@` of a line.
pub fn globals_in(line: &str) -> impl Iterator<Item = &str> {
    let tokens = if line.contains('@') { tokens(line) } else { Vec::new() };
    tokens.into_iter().filter_map(|token| if let Token::Global(name) = token { Some(name) } else { None })
}

fn wrap<'a>(kind: fn(&'a str) -> Token<'a>, (text, tail): (&'a str, &'a str)) -> (Token<'a>, &'a str) {
    (kind(text), tail)
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.$-+#".contains(c)
}

fn name(text: &str) -> (&str, &str) {
    match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
        None => text.split_at(text.find(|c| !is_in_word(c)).unwrap_or(text.len())),
    }
}

/// The bytes of a string or a name, in which `\` starts two hexadecimal digits or another `\`.
pub fn unescape(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let code = escaped.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([code.unwrap_or(b'\\')]));
        rest = escaped.get(if code.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    bytes
}
