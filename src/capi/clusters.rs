//! Cluster files.

use std::ffi::{c_char, c_void};

use super::arguments::{choice, free_handle, into_handle, list_mut, put, put_handle, required};
use super::bytes::{to_bytes, to_path};
use super::dict::{dy_dict, to_dict};
use super::error::{dy_error, status};
use super::{or_default, silence_panics};
use crate::error::{Result, ensure};
use crate::model::{Clusters, Factoring};

/// The two kinds of cluster file. Each line names one word, and may go on with its count.
#[repr(C)]
#[expect(dead_code, reason = "it names numbers for C")]
pub enum dy_factorings {
    /// A class and then the word, for DyNet's `ClassFactoredSoftmaxBuilder`.
    DY_CLASSES = 0,
    /// A path of symbols with spaces between them, a tab, and the word, for `HierarchicalSoftmaxBuilder`.
    DY_HIERARCHY = 1,
}

/// A cluster file, read and checked. Any number of threads may use it at once.
pub struct dy_clusters(pub(super) Clusters);

unsafe fn put_clusters(
    out: *mut *mut dy_clusters,
    factoring: i32,
    read: impl FnOnce(Factoring) -> Result<Clusters>,
) -> Result<()> {
    silence_panics();
    let factoring = choice("kind of cluster file", factoring, &[Factoring::Classes, Factoring::Hierarchy])?;
    put_handle(out, || Ok(into_handle(dy_clusters(read(factoring)?))))
}

/// Reads a cluster file. `factoring` is one of `dy_factorings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_clusters_read(
    path: *const c_char,
    factoring: i32,
    clusters: *mut *mut dy_clusters,
) -> *mut dy_error {
    status(|| put_clusters(clusters, factoring, |factoring| Clusters::read(to_path(path)?, factoring)))
}

/// Reads the same from memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_clusters_parse(
    data: *const c_void,
    size: usize,
    factoring: i32,
    clusters: *mut *mut dy_clusters,
) -> *mut dy_error {
    status(|| put_clusters(clusters, factoring, |factoring| Clusters::parse(to_bytes(data, size)?, factoring)))
}

/// Frees the handle. Layers keep what they need. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_clusters_free(clusters: *mut dy_clusters) {
    or_default(|| free_handle(clusters));
}

/// The number of words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_clusters_word_count(clusters: *const dy_clusters) -> usize {
    or_default(|| Ok(required(clusters)?.0.words().len()))
}

/// Gives a word, by its order in the file. It lives as long as the handle, and no NUL follows it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_clusters_word(
    clusters: *const dy_clusters,
    position: u32,
    word: *mut *const c_char,
    length: *mut usize,
) -> *mut dy_error {
    status(|| put_word(required(clusters)?.0.words().word(position)?, word, length))
}

unsafe fn put_word(found: &[u8], word: *mut *const c_char, length: *mut usize) -> Result<()> {
    put(length, || put(word, || Ok(found.as_ptr().cast())).map(|()| found.len()))
}

/// Converts each word with a dictionary, which a failure leaves as it was. `count` must be their number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_clusters_ids(
    clusters: *const dy_clusters,
    dict: *mut dy_dict,
    ids: *mut u32,
    count: usize,
) -> *mut dy_error {
    status(|| put_ids(&required(clusters)?.0, dict, list_mut(ids, count)?))
}

unsafe fn put_ids(clusters: &Clusters, dict: *mut dy_dict, ids: &mut [u32]) -> Result<()> {
    ensure!(ids.len() == clusters.words().len(), "there are {} words, not {}", clusters.words().len(), ids.len());
    Ok(ids.copy_from_slice(&clusters.ids(&mut *to_dict(dict)?)?))
}
