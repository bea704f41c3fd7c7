//! Dictionaries.

use std::ffi::c_char;
use std::sync::{Mutex, MutexGuard};

use super::arguments::{free_handle, into_handle, list, put, put_handle, required};
use super::error::{dy_error, status};
use super::turns::take_turn;
use super::{or_default, silence_panics};
use crate::error::Result;
use crate::model::Dict;

/// Numbers words from 0 in the order in which they are first seen. A word is any bytes, passed with their length.
/// Any number of threads may use it at once.
pub struct dy_dict(Mutex<Dict>);

pub(super) unsafe fn to_dict<'a>(dict: *const dy_dict) -> Result<MutexGuard<'a, Dict>> {
    take_turn("dictionary", &required(dict)?.0)
}

unsafe fn to_word<'a>(word: *const c_char, length: usize) -> Result<&'a [u8]> {
    list(word.cast(), length)
}

/// Stores an id, if there is one and the caller wants it.
unsafe fn offer(id: *mut u32, found: Option<u32>) -> bool {
    found.inspect(|&found| id.as_mut().into_iter().for_each(|id| *id = found)).is_some()
}

/// Makes an empty dictionary.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dict_new(dict: *mut *mut dy_dict) -> *mut dy_error {
    status(|| put_handle(dict, || Ok(into_handle(dy_dict(Mutex::default())))).map(|()| silence_panics()))
}

/// Frees a dictionary. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dict_free(dict: *mut dy_dict) {
    or_default(|| free_handle(dict));
}

/// The number of words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dict_size(dict: *const dy_dict) -> usize {
    or_default(|| Ok(to_dict(dict)?.len()))
}

/// Gives the id of a word. A new word is added; once frozen, it gets the unknown word's id, or is an error without one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dict_convert(
    dict: *mut dy_dict,
    word: *const c_char,
    length: usize,
    id: *mut u32,
) -> *mut dy_error {
    status(|| put(id, || to_dict(dict)?.convert(to_word(word, length)?)))
}

/// Whether it holds the word. If so, `id` gets its id, unless that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dict_find(dict: *const dy_dict, word: *const c_char, length: usize, id: *mut u32) -> bool {
    or_default(|| Ok(offer(id, to_dict(dict)?.find(to_word(word, length)?))))
}

/// Gives the word with this id. It lives as long as the dictionary, and no NUL follows it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dict_word(
    dict: *const dy_dict,
    id: u32,
    word: *mut *const c_char,
    length: *mut usize,
) -> *mut dy_error {
    status(|| {
        to_dict(dict)?
            .word(id)
            .and_then(|found| put(length, || put(word, || Ok(found.as_ptr().cast())).map(|()| found.len())))
    })
}

/// Stops `dy_dict_convert` from adding words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dict_freeze(dict: *mut dy_dict) -> *mut dy_error {
    status(|| to_dict(dict).map(|mut dict| dict.freeze()))
}

/// Whether it is frozen.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dict_is_frozen(dict: *const dy_dict) -> bool {
    or_default(|| Ok(to_dict(dict)?.is_frozen()))
}

/// Makes this word, which is added if it is new, stand for all that a frozen dictionary lacks. It can be set once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dict_set_unknown(dict: *mut dy_dict, word: *const c_char, length: usize) -> *mut dy_error {
    status(|| to_dict(dict)?.set_unknown(to_word(word, length)?).map(drop))
}

/// Whether the unknown word is set. If so, `id` gets its id, unless that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dict_unknown(dict: *const dy_dict, id: *mut u32) -> bool {
    or_default(|| Ok(offer(id, to_dict(dict)?.unknown())))
}
