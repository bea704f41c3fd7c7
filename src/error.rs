//! The one error type of the library.

use std::any::Any;
use std::collections::TryReserveError;
use std::fmt;
use std::sync::Arc;

use crate::fallible::check_headroom;

/// The result of anything that can fail in this library.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum ErrorKind {
    /// A wrong shape, index, axis, batch size or setting, or a null pointer.
    InvalidArgument = 1,
    /// An expression that is null, was reverted, or belongs to a cleared, freed or different graph.
    StaleExpression = 2,
    /// A call that the object cannot take now, such as reading a gradient before any backward pass.
    InvalidState = 3,
    /// A gradient that holds an infinity or a NaN.
    NotFinite = 4,
    /// An allocation failed. The objects involved stay usable.
    OutOfMemory = 5,
    /// A fault in this library.
    Internal = 6,
    /// The forward or backward pass of a custom node failed.
    Callback = 7,
    /// A file, or its bytes in memory, that cannot be read or written, is malformed, or does not fit the model.
    File = 8,
    /// A device that is missing, cannot be started, or has failed.
    Device = 9,
}

/// A failure: its kind, the operation it happened in, and the cause.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    /// Absent for `OutOfMemory`, which must be reportable without allocating.
    text: Option<Arc<Text>>,
    /// Set once the error is tied to the call that caused it, so that calls it passes through leave it alone.
    settled: bool,
}

#[derive(Debug)]
struct Text {
    operation: String,
    cause: String,
}

impl Error {
    pub(crate) const OUT_OF_MEMORY: Self = Self { kind: ErrorKind::OutOfMemory, text: None, settled: true };

    #[cold]
    pub(crate) fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        if check_headroom().is_err() {
            return Self::OUT_OF_MEMORY;
        }
        let text = Text { operation: String::new(), cause: cause.to_string() };
        Self { kind, text: Some(Arc::new(text)), settled: false }
    }

    #[cold]
    pub(crate) fn invalid(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, cause)
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn is_invalid_argument(&self) -> bool {
        self.kind == ErrorKind::InvalidArgument
    }

    /// Names the operation that failed. The outermost name wins, since that is the call the user made.
    #[cold]
    pub(crate) fn during(mut self, operation: impl fmt::Display) -> Self {
        if let (Some(text), false) = (&self.text, self.settled)
            && check_headroom().is_ok()
        {
            self.text = Some(Arc::new(Text { operation: operation.to_string(), cause: text.cause.clone() }));
        }
        self
    }

    pub(crate) fn settle(mut self) -> Self {
        self.settled = true;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.text.as_deref() {
            None => f.write_str("out of memory"),
            Some(Text { operation, cause }) if operation.is_empty() => f.write_str(cause),
            Some(Text { operation, cause }) => write!(f, "{operation}: {cause}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::OUT_OF_MEMORY
    }
}

/// The text of a caught panic.
pub(crate) fn panic_message(payload: &dyn Any) -> &str {
    let message = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    message.unwrap_or("unknown")
}

impl From<smallvec::SmallVecError> for Error {
    fn from(_: smallvec::SmallVecError) -> Self {
        Self::OUT_OF_MEMORY
    }
}

/// Returns an `InvalidArgument` error with the formatted cause unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($cause:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::invalid(format_args!($($cause)+)));
        }
    };
}
pub(crate) use ensure;
