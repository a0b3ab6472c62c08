//! Guesses which name a mistyped one was meant to be.

/// The candidate that `typed` was most likely meant to be, if any is close.
pub fn nearest<'a>(typed: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    const CLOSE: f64 = 0.5;
    let likeness = |name: &str| (strsim::jaro(typed, name) + strsim::normalized_damerau_levenshtein(typed, name)) / 2.0;
    let scored = candidates.map(|name| (likeness(name), name));
    scored.filter(|&(score, _)| score > CLOSE).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
