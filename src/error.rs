use std::fmt::{self, Display};
use std::path::Path;

/// Input that cannot be used: a bad file, argument or machine. What goes wrong *inside* a kernel is no error but a
/// finding in the report.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    message: String,
}

#[doc(hidden)]
impl Error {
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string() }
    }

    pub fn in_file(path: impl AsRef<Path>, message: impl Display) -> Self {
        Self::new(message).within(path.as_ref().display())
    }

    pub fn at_line(path: impl AsRef<Path>, line: usize, message: impl Display) -> Self {
        Self::new(message).within(format_args!("{}:{line}", path.as_ref().display()))
    }

    /// Puts the wider place in front of the message.
    pub fn within(self, place: impl Display) -> Self {
        Self::new(format_args!("{place}: {}", self.message))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
