//! What a program trains: collections of parameters, their initial values, recurrent layers, and trainers.

mod clusters;
mod collection;
mod dict;
mod embeddings;
mod file;
mod gradient_check;
mod init;
mod processes;
mod rnn;
mod softmax_layer;
mod trainer;

pub use clusters::{Clusters, Factoring};
pub use collection::Model;
pub use dict::Dict;
pub use embeddings::Embeddings;
pub use file::{Entry, Format, Loader, Saver};
pub use gradient_check::GradientReport;
pub use init::Init;
pub use rnn::{Cell, Dropout, Rnn, Tree, TreeLstm};
pub(crate) use rnn::{Exprs, MAX_LAYERS};
pub use softmax_layer::SoftmaxLayer;
pub use trainer::{Average, Averaging, Method, Progress, Trainer, TrainerOptions, TrainerState};
