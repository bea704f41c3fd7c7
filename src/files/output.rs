//! Writing to memory, or to a file that is replaced all at once.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD};
use tempfile::TempPath;

use super::cannot;
use crate::error::Result;

const BUFFER: usize = 1 << 18;
const TEMPORARY_PREFIX: &str = ".dynet-";
/// The system's own limit on a chain of symbolic links.
const MAX_LINKS: usize = 40;

/// Somewhere to write bytes: a `Vec<u8>`, which grows without aborting, or an `Output`.
pub(crate) trait Sink {
    fn put(&mut self, bytes: &[u8]) -> Result<()>;
}

impl Sink for Vec<u8> {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.try_reserve(bytes.len())?;
        self.extend_from_slice(bytes);
        Ok(())
    }
}

/// Replaces the file at `path` by what `write` writes. If anything fails, the old file stays.
pub(crate) fn replace_file(path: &Path, write: impl FnOnce(&mut Output) -> Result<()>) -> Result<()> {
    let mut output = Output::create(path)?;
    write(&mut output)?;
    output.commit()
}

/// The next contents of a file. They take its place at `commit`, and vanish if dropped before that.
/// Devices and pipes cannot be replaced, so they are written directly.
pub(crate) struct Output {
    file: BufWriter<File>,
    path: PathBuf,
    /// Absent for direct writing.
    target: Option<PathBuf>,
    /// Absent while the file has no name, so that a killed process leaves nothing behind.
    temporary: Option<TempPath>,
}

impl Output {
    pub fn create(path: &Path) -> Result<Self> {
        Self::start(path).map_err(cannot("write", path))
    }

    fn start(path: &Path) -> io::Result<Self> {
        let target = Self::target_of(path)?;
        let (file, temporary) = match &target {
            Some(target) => successor_of(target)?,
            None => (OpenOptions::new().append(true).open(path)?, None),
        };
        Ok(Self { file: BufWriter::with_capacity(BUFFER, file), path: path.to_owned(), target, temporary })
    }

    /// The absolute path, without links, of the regular file that `path` names or would create.
    pub fn target_of(path: &Path) -> io::Result<Option<PathBuf>> {
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            return Ok(None);
        }
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let name = path.file_name().filter(|_| !path.as_os_str().as_encoded_bytes().ends_with(b"/"));
            let name = name.ok_or(io::ErrorKind::IsADirectory)?;
            let folder = folder_of(&path).canonicalize()?;
            match fs::read_link(&path) {
                // Such as /dev/stdout: it stands for an open descriptor, even if that leads to a regular file.
                Ok(_) if folder.starts_with("/proc") => return Ok(None),
                Ok(link) => path = folder.join(link),
                Err(_) => return Ok(Some(folder.join(name))),
            }
        }
        Err(rustix::io::Errno::LOOP.into())
    }

    /// The file that `commit` replaces, unless writing is direct.
    pub fn target(&self) -> Option<&Path> {
        self.target.as_deref()
    }

    /// Hands what has been written to the system, and gives the file that holds it.
    pub fn flush(&mut self) -> Result<&File> {
        self.file.flush().map_err(cannot("write", &self.path))?;
        Ok(self.file.get_ref())
    }

    /// Puts the new contents on the disk, then in the old file's place.
    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        let Some(target) = &self.target else { return Ok(()) };
        take_place(self.file.get_ref(), self.temporary, target).map_err(cannot("write", &self.path))
    }
}

impl Sink for Output {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(cannot("write", &self.path))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// An empty file beside `target`, with its owner and permissions.
fn successor_of(target: &Path) -> io::Result<(File, Option<TempPath>)> {
    // A rename would get past the protection of a read-only file.
    let old = match rustix::fs::access(target, rustix::fs::Access::WRITE_OK) {
        Err(rustix::io::Errno::NOENT) => None,
        allowed => Some(allowed.map_err(io::Error::from).and_then(|()| fs::metadata(target))?),
    };
    let mode = old.as_ref().map_or(0o666, |old| old.mode() & 0o777);
    let (file, temporary) = match nameless_file(folder_of(target), mode) {
        Some(file) => (file, None),
        None => {
            let mut builder = tempfile::Builder::new();
            builder.prefix(TEMPORARY_PREFIX).permissions(PermissionsExt::from_mode(mode));
            let (file, name) = builder.tempfile_in(folder_of(target))?.into_parts();
            (file, Some(name))
        }
    };
    if let Some(old) = old {
        // Only root may give a file away, and some file systems have neither owners nor modes.
        let _ = fchown(&file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&file, None, Some(old.gid())));
        let _ = file.set_permissions(PermissionsExt::from_mode(mode));
    }
    Ok((file, temporary))
}

/// A file that can be given a name later, where the file system has such files.
#[cfg(target_os = "linux")]
fn nameless_file(folder: &Path, mode: u32) -> Option<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let file = OpenOptions::new().read(true).write(true).mode(mode).custom_flags(libc::O_TMPFILE).open(folder).ok();
    file.filter(|file| descriptor_path(file).exists())
}

#[cfg(not(target_os = "linux"))]
fn nameless_file(_: &Path, _: u32) -> Option<File> {
    None
}

fn descriptor_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn take_place(file: &File, temporary: Option<TempPath>, target: &Path) -> io::Result<()> {
    // Otherwise a power cut could keep the rename and lose the contents.
    file.sync_data()?;
    let link = |name: &Path| Ok(rustix::fs::linkat(CWD, descriptor_path(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?);
    let temporary = match temporary {
        Some(name) => name,
        None => tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder_of(target), link)?.into_temp_path(),
    };
    Ok(temporary.persist(target)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::file_error;

    #[test]
    fn a_file_is_replaced_whole_through_its_link_and_keeps_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let [real, link] = ["real", "link"].map(|name| folder.path().join(name));
        std::os::unix::fs::symlink("real", &link).unwrap();
        replace_file(&link, |output| output.put(b"old")).unwrap();
        fs::set_permissions(&real, PermissionsExt::from_mode(0o660)).unwrap();

        replace_file(&link, |output| output.put(&[0; 2 * BUFFER]).and(Err(file_error("stop")))).unwrap_err();
        assert_eq!(fs::read(&real).unwrap(), b"old");

        replace_file(&link, |output| output.put(b"new")).unwrap();
        assert_eq!(fs::read(&real).unwrap(), b"new");
        assert_eq!(fs::metadata(&real).unwrap().mode() & 0o777, 0o660);
        assert!(link.is_symlink());
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
}
