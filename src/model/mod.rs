//! What a program trains: collections of parameters, their initial values, recurrent layers, and trainers.

mod collection;
mod dict;
mod gradient_check;
mod init;
mod rnn;
mod trainer;

pub use collection::Model;
pub use dict::Dict;
pub use gradient_check::GradientReport;
pub use init::Init;
pub use rnn::{Cell, Rnn};
pub use trainer::{Average, Averaging, Method, Progress, Trainer, TrainerOptions, TrainerState};
