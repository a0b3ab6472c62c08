use std::fmt::Display;
use std::path::Path;

/// Why a request could not be carried out. [`Error::kind`] is for programs, and the message is for people.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The failures that a caller may want to tell apart.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file, argument, handle or machine cannot be used.
    BadInput,
    /// A source did not compile or link.
    Build {
        /// The diagnostics of the compiler and the linker, one on each line.
        log: String,
    },
    /// The device or the host has too little memory left.
    OutOfMemory,
    /// A kernel faulted or hung.
    KernelFault,
    /// A launch was stopped before its end at the caller's wish.
    Cancelled,
}

impl Error {
    /// An error of the kind [`ErrorKind::BadInput`].
    pub fn new(message: impl Display) -> Self {
        Self { kind: ErrorKind::BadInput, message: message.to_string() }
    }

    /// Bad input in a file, whose name goes in front of the message.
    pub fn in_file(path: impl AsRef<Path>, message: impl Display) -> Self {
        Self::new(message).within(path.as_ref().display())
    }

    /// Bad input on a line of a file, counted from 1.
    pub fn at_line(path: impl AsRef<Path>, line: usize, message: impl Display) -> Self {
        Self::new(message).within(format_args!("{}:{line}", path.as_ref().display()))
    }

    /// Puts the wider place in front of the message, and keeps the kind.
    pub fn within(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Changes the kind, and keeps the message.
    pub fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// What sort of failure this is.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }
}
