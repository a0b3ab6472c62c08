//! Respells the constraints and clobbers of inline assembly in preprocessed source. clang checks them against its
//! target, `nvptx`, which has neither `vr` nor our registers.

use std::ops::Range;

/// It stands for `vr`. `nvptx` has it for registers of 16 bits, and clang does not hold it against an operand's type.
pub const VECTOR_CONSTRAINT: &str = "h";
/// Starts a comment at the head of a template, which lists the registers that it clobbers.
pub const CLOBBERS_START: &str = "/*clobbers ";

const KEYWORDS: [&[u8]; 3] = [b"asm", b"__asm", b"__asm__"];
/// A statement's parts lie between colons: the template, the outputs, the inputs and these.
const CLOBBERS: usize = 3;

/// Every line keeps its number.
pub fn respelled(source: &[u8]) -> Vec<u8> {
    let (mut edits, mut tokens) = (Vec::new(), tokens(source));
    while let Some(token) = tokens.next() {
        if KEYWORDS.contains(&&source[token]) {
            edits.extend(statement_edits(source, &mut tokens));
        }
    }
    let (mut text, mut done) = (Vec::new(), 0);
    for (range, replacement) in edits {
        text.extend([&source[done..range.start], replacement.as_bytes()].concat());
        done = range.end;
    }
    text.extend(&source[done..]);
    text
}

/// Reads up to the statement's closing parenthesis. Returns ranges of the source, in order, and what replaces each.
fn statement_edits(source: &[u8], tokens: &mut impl Iterator<Item = Range<usize>>) -> Vec<(Range<usize>, String)> {
    let (mut edits, mut registers) = (Vec::new(), Vec::new());
    let (mut depth, mut part, mut template_start) = (0, 0, None);
    while let Some(token) = tokens.next() {
        match &source[token.clone()] {
            // An operand's expression may hold a statement of its own.
            word if KEYWORDS.contains(&word) => edits.extend(statement_edits(source, tokens)),
            b"(" => {
                depth += 1;
                template_start.get_or_insert(token.end);
            }
            b")" | b";" if depth <= 1 => break,
            b")" => depth -= 1,
            b":" if depth == 1 => part += 1,
            [b'"', contents @ .., b'"'] if depth == 1 && part > 0 => {
                let contents = String::from_utf8_lossy(contents);
                if part < CLOBBERS {
                    let respelled = contents.replace("vr", VECTOR_CONSTRAINT).replace(['I', 'J', 'K'], "n");
                    edits.push((token, format!("\"{respelled}\"")));
                } else if contents != "memory" {
                    registers.push(contents.into_owned());
                    // `cc` is a clobber that every target accepts, and that means nothing here.
                    edits.push((token, "\"cc\"".to_owned()));
                }
            }
            _ => {}
        }
    }
    if let Some(start) = template_start.filter(|_| !registers.is_empty()) {
        edits.insert(0, (start..start, format!("\"{CLOBBERS_START}{}*/\"", registers.join(" "))));
    }
    edits
}

/// Words, literals and single marks. The preprocessor has removed the comments.
fn tokens(source: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_$".contains(byte);
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, first) = (end, *source.get(end)?);
        end += 1;
        if let b'"' | b'\'' = first {
            while let Some(&byte) = source.get(end) {
                end = source.len().min(end + if byte == b'\\' { 2 } else { 1 });
                if byte == first || byte == b'\n' {
                    break;
                }
            }
        } else if is_in_word(&first) {
            end += source[end..].iter().take_while(|byte| is_in_word(byte)).count();
        }
        Some(start..end)
    })
}
