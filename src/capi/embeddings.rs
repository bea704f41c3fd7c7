//! Pretrained word vectors.

use std::ffi::{c_char, c_void};
use std::ptr;

use super::arguments::{free_handle, into_handle, put_handle, required};
use super::bytes::{to_bytes, to_path};
use super::dict::{dy_dict, to_dict};
use super::error::{dy_error, status};
use super::or_default;
use super::parameter::{dy_param, to_parameter};
use crate::model::Embeddings;

/// Vectors for some of a dictionary's words.
pub struct dy_embeddings(Embeddings);

fn export(embeddings: Embeddings) -> *mut dy_embeddings {
    into_handle(dy_embeddings(embeddings))
}

/// Reads word2vec's or GloVe's text form. The words are added to `dict`; if that is frozen, those it lacks are passed
/// over. Of two vectors for one word, the later counts. A failure leaves `dict` as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_embeddings_read(
    path: *const c_char,
    dict: *mut dy_dict,
    embeddings: *mut *mut dy_embeddings,
) -> *mut dy_error {
    status(|| put_handle(embeddings, || Embeddings::read(to_path(path)?, &mut *to_dict(dict)?).map(export)))
}

/// The same from a file's bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_embeddings_from_bytes(
    data: *const c_void,
    size: usize,
    dict: *mut dy_dict,
    embeddings: *mut *mut dy_embeddings,
) -> *mut dy_error {
    status(|| {
        put_handle(embeddings, || Embeddings::from_bytes(to_bytes(data, size)?, &mut *to_dict(dict)?).map(export))
    })
}

/// Frees them. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_embeddings_free(embeddings: *mut dy_embeddings) {
    or_default(|| free_handle(embeddings));
}

/// The number of vectors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_embeddings_count(embeddings: *const dy_embeddings) -> usize {
    or_default(|| Ok(required(embeddings)?.0.ids().len()))
}

/// How many numbers a vector has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_embeddings_width(embeddings: *const dy_embeddings) -> usize {
    or_default(|| Ok(required(embeddings)?.0.width()))
}

/// The id of each vector's word, in the file's order. They live as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_embeddings_ids(embeddings: *const dy_embeddings) -> *const u32 {
    or_default(|| Ok(embeddings.as_ref().map_or(ptr::null(), |embeddings| embeddings.0.ids().as_ptr())))
}

/// The vectors, one after another. They live as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_embeddings_values(embeddings: *const dy_embeddings) -> *const f32 {
    or_default(|| Ok(embeddings.as_ref().map_or(ptr::null(), |embeddings| embeddings.0.values().as_ptr())))
}

/// Puts each vector in the row of its word. The other rows stay as they are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_embeddings_copy_to(
    embeddings: *const dy_embeddings,
    table: *mut dy_param,
) -> *mut dy_error {
    status(|| required(embeddings)?.0.copy_to(to_parameter(table)?))
}

/// Writes each word of `dict` with its row of `table`, in GloVe's form. The old file is replaced atomically.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_embeddings_save(
    path: *const c_char,
    dict: *const dy_dict,
    table: *const dy_param,
) -> *mut dy_error {
    status(|| Embeddings::save(to_path(path)?, &*to_dict(dict)?, to_parameter(table)?))
}
