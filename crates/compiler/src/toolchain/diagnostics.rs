//! Boils the diagnostics of clang and lld down to a line each.

use std::path::Path;

const MAX_DIAGNOSTICS: usize = 10;
const ERROR: &str = "error: ";
const WARNING: &str = "warning: ";

/// What a tool printed in one run.
pub struct Log<'a> {
    pub printed: &'a str,
    /// This is blamed for whatever names no place of its own.
    pub source: &'a Path,
    /// The build's temporary folder, which no message may name.
    pub scratch: &'a str,
}

impl Log<'_> {
    pub fn errors(&self) -> Vec<String> {
        self.diagnostics(ERROR)
    }

    pub fn warnings(&self) -> Vec<String> {
        self.diagnostics(WARNING)
    }

    fn diagnostics(&self, marker: &str) -> Vec<String> {
        // A command that clang echoes starts with a space, and holds the user's macros.
        let lines: Vec<_> = self.printed.lines().filter(|line| !line.starts_with(' ')).collect();
        let mut found = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let Some((place, message)) = line.split_once(marker) else { continue };
            let own_place = place.trim_end_matches("fatal ").trim_end_matches([':', ' ']);
            // An error inside a macro is placed where the user's file called it.
            let notes = lines[index + 1..].iter().take_while(|line| !line.contains(ERROR) && !line.contains(WARNING));
            let mut places = std::iter::once(own_place).chain(notes.filter_map(|note| caller_in(note)));
            let place = places.find(|place| self.is_users(place)).map_or(self.source.to_string_lossy(), Into::into);
            let text = format!("{place}: {}", message.replace(self.scratch, ""));
            if !found.contains(&text) {
                found.push(text);
            }
            if found.len() == MAX_DIAGNOSTICS {
                break;
            }
        }
        found
    }

    fn is_users(&self, place: &str) -> bool {
        let has_line = place.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok());
        has_line && !place.starts_with('<') && !place.starts_with(self.scratch)
    }
}

fn caller_in(note: &str) -> Option<&str> {
    match note.strip_prefix(">>> referenced by ") {
        Some(referrer) => referrer.split(" (").next(),
        None => note.strip_suffix(": note: while in macro instantiation"),
    }
}
