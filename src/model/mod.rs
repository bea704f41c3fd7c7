//! What a program trains: collections of parameters, their initial values, recurrent layers, and trainers.

mod collection;
mod init;
mod rnn;
mod trainer;

pub use collection::Model;
pub use init::Init;
pub use rnn::{Cell, Rnn};
pub use trainer::{Method, Trainer, TrainerOptions};
