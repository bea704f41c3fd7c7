//! Reading text by lines, whatever its line ends, with errors that name the line.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::numbers::{NUMBER_WIDTH, is_cut_fixed, parse_fixed};
use super::{cannot, file_error, parse_number};
use crate::error::{Error, Result};
use crate::fallible::TryGrow;

/// Reads start small, for callers that want one line, and double up to the larger size.
const FIRST_READ: usize = 1 << 9;
const LARGEST_READ: usize = 1 << 17;
/// The longest word, or line read whole. It stops an endless or binary input from taking all memory.
const MAX_LINE: usize = 1 << 26;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The words of a line: what lies between ASCII spaces and tabs.
pub(crate) fn words(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// The beginning of some input in quotes, for a message.
pub(crate) fn quoted(text: &[u8]) -> String {
    let shown = &text[..text.len().min(60)];
    format!("{:?}{}", String::from_utf8_lossy(shown), if shown.len() < text.len() { "..." } else { "" })
}

/// A stream of lines. They end in LF, CRLF or CR. Blank lines and a UTF-8 byte order mark are skipped.
pub(crate) struct Lines<'a> {
    input: Box<dyn Read + 'a>,
    name: String,
    /// `buffer[start..end]` has been read and not yet used.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The position in the input of the buffer's first byte.
    base: u64,
    line: usize,
    has_ended: bool,
}

impl<'a> Lines<'a> {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::new(File::open(path).map_err(cannot("read", path))?, path.display()))
    }

    /// `input` may be a `&[u8]`. Errors call it `name`.
    pub fn new(input: impl Read + 'a, name: impl fmt::Display) -> Self {
        let (input, name) = (Box::new(input), name.to_string());
        Self { input, name, buffer: Vec::new(), start: 0, end: 0, base: 0, line: 1, has_ended: false }
    }

    /// For an input that begins at this byte and line of a file.
    pub fn starting_at(self, offset: u64, line: usize) -> Self {
        Self { base: offset, line, ..self }
    }

    /// The number of the line last read or peeked at, from 1.
    pub fn line_number(&self) -> usize {
        self.line
    }

    /// How many bytes have been used. The end of the line last read is not among them.
    pub fn offset(&self) -> u64 {
        self.base + self.start as u64
    }

    /// An error at the line last read.
    #[cold]
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        file_error(format_args!("{}, line {}: {cause}", self.name, self.line))
    }

    /// Moves to the next line that is not blank and gives its first byte, or `None` at the end.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            while self.unread().len() <= BYTE_ORDER_MARK.len() && self.read_more()? {}
            match *self.unread() {
                [] => return Ok(None),
                [b'\r', b'\n', ..] => self.start += 1,
                [b'\r' | b'\n', ..] => (self.start, self.line) = (self.start + 1, self.line + 1),
                [byte, ..] if byte.is_ascii_whitespace() => self.start += 1,
                [0xff, 0xfe, ..] | [0xfe, 0xff, ..] if self.offset() == 0 => {
                    return Err(self.error("the text is UTF-16: save it as UTF-8"));
                }
                [0xef, 0xbb, 0xbf, ..] if self.offset() == 0 => self.start += BYTE_ORDER_MARK.len(),
                // Model files that were joined have marks before later headers too. Elsewhere it is part of a word.
                [0xef, 0xbb, 0xbf, b'#', ..] => self.start += BYTE_ORDER_MARK.len(),
                [byte, ..] => return Ok(Some(byte)),
            }
        }
    }

    /// Replaces `line` by the next line that is not blank, without the spaces around it. It is false at the end.
    pub fn read_line(&mut self, line: &mut Vec<u8>) -> Result<bool> {
        line.clear();
        if self.peek()?.is_none() {
            return Ok(false);
        }
        let len = self.span_until(line_end)?;
        line.try_extend(self.unread()[..len].trim_ascii_end().iter().copied())?;
        self.start += len;
        Ok(true)
    }

    /// Replaces `word` by the next one, on this line or a later one. It is false at the end.
    pub fn read_word(&mut self, word: &mut Vec<u8>) -> Result<bool> {
        word.clear();
        self.peek()?;
        let len = self.next_word()?;
        word.try_extend(self.unread()[..len].iter().copied())?;
        self.start += len;
        Ok(len > 0)
    }

    /// Passes the rest of this line, however long.
    pub fn skip_line(&mut self) -> Result<()> {
        loop {
            let found = line_end(self.unread());
            self.start += found.unwrap_or(self.unread().len());
            if found.is_some() || !self.read_more()? {
                return Ok(());
            }
        }
    }

    /// Reads the next line, however long, which must hold exactly as many numbers as `values`.
    /// Errors name them as `what`.
    pub fn read_numbers(&mut self, values: &mut [f32], what: impl fmt::Display) -> Result<()> {
        let expected = values.len();
        if self.peek()?.is_none_or(|byte| byte == b'#') {
            return Err(self.error(format_args!("{what}: a line of {expected} numbers is missing")));
        }
        let mut count = 0;
        loop {
            count += self.read_fixed_numbers(&mut values[count.min(expected)..]);
            let len = self.next_word()?;
            if len == 0 {
                break;
            }
            let word = &self.unread()[..len];
            if len == self.unread().len() && is_cut_fixed(word) {
                let word = quoted(word);
                return Err(self.error(format_args!(
                    "{what}: the text stops at {word} and seems cut short; if it is whole, end it with a line break"
                )));
            }
            let value = parse_number(word).map_err(|cause| self.error(format_args!("{what}: {cause}")))?;
            if let Some(slot) = values.get_mut(count) {
                *slot = value;
            }
            count += 1;
            self.start += len;
            self.start += usize::from(self.unread().first() == Some(&b' '));
        }
        if count != expected {
            return Err(self.error(format_args!("{what}: expected {expected} numbers, found {count}")));
        }
        Ok(())
    }

    /// Reads as many numbers in the `%+.8e` form as come next in the buffer, and gives their count.
    fn read_fixed_numbers(&mut self, values: &mut [f32]) -> usize {
        let texts = self.unread().as_chunks::<NUMBER_WIDTH>().0;
        let count =
            texts.iter().zip(values).map_while(|(text, slot)| parse_fixed(text).map(|read| *slot = read)).count();
        self.start += count * NUMBER_WIDTH;
        count
    }

    /// Moves to the next word of this line and gives its length, or 0 if there is none.
    fn next_word(&mut self) -> Result<usize> {
        self.start += self.span_until(|text| text.iter().position(|byte| !matches!(byte, b' ' | b'\t' | b'\x0c')))?;
        self.span_until(|text| text.iter().position(u8::is_ascii_whitespace))
    }

    /// Buffers the bytes up to what `find` finds, or the end of the input, and gives their count.
    #[inline]
    fn span_until(&mut self, find: impl Fn(&[u8]) -> Option<usize>) -> Result<usize> {
        let mut searched = 0;
        loop {
            if let Some(position) = find(&self.unread()[searched..]) {
                return Ok(searched + position);
            }
            searched = self.unread().len();
            if !self.read_more()? {
                return Ok(searched);
            }
        }
    }

    fn unread(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// It is false at the end of the input.
    fn read_more(&mut self) -> Result<bool> {
        if self.has_ended {
            return Ok(false);
        }
        if self.unread().len() >= MAX_LINE {
            return Err(self.error(format_args!("the line is longer than {} MiB", MAX_LINE >> 20)));
        }
        self.buffer.copy_within(self.start..self.end, 0);
        (self.base, self.start, self.end) = (self.offset(), 0, self.end - self.start);
        if self.buffer.len() < LARGEST_READ || self.end == self.buffer.len() {
            self.buffer.try_resize(FIRST_READ.max(2 * self.buffer.len()), 0)?;
        }
        let len = loop {
            match self.input.read(&mut self.buffer[self.end..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => break result.map_err(cannot("read", Path::new(&self.name)))?,
            }
        };
        self.end += len;
        self.has_ended = len == 0;
        Ok(len > 0)
    }
}

fn line_end(text: &[u8]) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', text)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives one byte at a time, so that every position is a boundary of the buffer.
    struct Trickle<'a>(&'a [u8]);

    impl Read for Trickle<'_> {
        fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
            self.0.read(&mut to[..1])
        }
    }

    #[test]
    fn lines_are_numbered_whatever_ends_them() {
        let text = b"\xef\xbb\xbfa b \r\n\r\n \t\n+1.50000000e+00 2\t-inf \rc";
        for mut lines in [Lines::new(&text[..], "text"), Lines::new(Trickle(text), "text")] {
            let (mut line, mut values) = (Vec::new(), [0.0; 3]);
            assert!(lines.read_line(&mut line).unwrap());
            assert_eq!((&line[..], lines.line_number()), (&b"a b"[..], 1));
            lines.read_numbers(&mut values, "x").unwrap();
            assert_eq!((values, lines.line_number()), ([1.5, 2.0, f32::NEG_INFINITY], 4));
            let error = lines.read_numbers(&mut values, "x").unwrap_err();
            assert_eq!(error.to_string(), "text, line 5: x: \"c\" is not a number");
        }
    }
}
