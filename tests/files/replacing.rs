//! When a saved file takes the old one's place, and who sees it before.

use std::fs;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use dynet_rs::{ErrorKind, Format, Loader, Saver};
use tempfile::TempDir;

use super::{FORMATS, assert_refused, assert_same, blank_sample, sample, vectors};

/// A file that holds the parameter `/old`.
fn old_file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    vectors(&[("old", &[1.0])]).save(&path, Format::Text).unwrap();
    (folder, path)
}

fn save(saver: &mut Saver, name: &str) {
    saver.save_model(&vectors(&[(name, &[2.0])]), "").unwrap();
}

fn names(loader: &mut Loader) -> String {
    loader.entries().unwrap().iter().map(|entry| entry.name()).collect()
}

/// What another process would find.
fn on_disk(path: &Path) -> String {
    names(&mut Loader::from_bytes(fs::read(path).unwrap()).unwrap())
}

#[test]
fn the_old_file_stays_until_close() {
    for format in FORMATS {
        let (folder, path) = old_file();
        save(&mut Saver::create(&path, format).unwrap(), "dropped");
        let mut saver = Saver::create(&path, format).unwrap();
        save(&mut saver, "a");
        save(&mut saver, "b");
        assert_eq!(on_disk(&path), "/old");
        saver.close().unwrap();
        assert_eq!(on_disk(&path), "/a/b");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn an_eager_saver_puts_each_whole_model_in_place() {
    let (_folder, path) = old_file();
    let mut saver = Saver::create(&path, Format::Text).unwrap();
    saver.set_eager(true).unwrap();
    saver.save_model(&vectors(&[("a", &[2.0])]), "/part").unwrap();
    saver.save_model(&sample().add_subcollection("empty").unwrap(), "").unwrap();
    assert_eq!(on_disk(&path), "/old");
    save(&mut saver, "b");
    assert_eq!(on_disk(&path), "/part/a/b");
    saver.save_model(&vectors(&[("c", &[2.0])]), "/more").unwrap();
    assert_eq!(on_disk(&path), "/part/a/b");
    saver.close().unwrap();
    assert_eq!(on_disk(&path), "/part/a/b/more/c");

    let mut binary = Saver::create(&path, Format::Safetensors).unwrap();
    assert_refused(binary.set_eager(true), ErrorKind::InvalidArgument, "text file");
}

#[test]
fn an_eager_saver_keeps_a_pipe_open() {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut saver = Saver::create(format!("/dev/fd/{}", writer.as_raw_fd()), Format::Text).unwrap();
    drop(writer);
    saver.set_eager(true).unwrap();
    save(&mut saver, "a");
    save(&mut saver, "b");
    saver.close().unwrap();
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    assert_eq!(names(&mut Loader::from_bytes(bytes).unwrap()), "/a/b");
}

#[test]
fn a_saver_that_saved_nothing_or_last_failed_replaces_nothing() {
    for format in FORMATS {
        let (folder, path) = old_file();
        Saver::create(&path, format).unwrap().close().unwrap();
        let mut saver = Saver::create(&path, format).unwrap();
        save(&mut saver, "a");
        assert_refused(saver.save_model(&sample(), "/a b"), ErrorKind::InvalidArgument, "white space");
        assert_refused(saver.close(), ErrorKind::InvalidArgument, "white space");
        assert_eq!(on_disk(&path), "/old");

        let new = folder.path().join("new");
        Saver::create(&new, format).unwrap().close().unwrap();
        assert_eq!(on_disk(&new), "");
    }
}

#[test]
fn a_loader_sees_an_open_saver_and_keeps_its_file_until_refreshed() {
    let (folder, path) = old_file();
    let mut saver = Saver::create(&path, Format::Text).unwrap();
    let mut loader = Loader::open(folder.path().join("./model")).unwrap();
    for (name, before, after) in [("a", "/old", "/a"), ("b", "/a", "/a/b")] {
        save(&mut saver, name);
        assert_eq!(names(&mut loader), before);
        loader.refresh().unwrap();
        assert_eq!(names(&mut loader), after);
    }
    assert_eq!(on_disk(&path), "/old");
}

#[test]
fn savers_that_overlap_lose_nothing() {
    let (_folder, path) = old_file();
    fs::write(&path, fs::read(&path).unwrap().trim_ascii_end()).unwrap();
    let mut first = Saver::append(&path).unwrap();
    save(&mut first, "a");
    let mut second = Saver::append(&path).unwrap();
    save(&mut second, "b");
    save(&mut first, "c");
    first.close().unwrap();
    second.close().unwrap();
    assert_eq!(on_disk(&path), "/old/a/b/c");

    let mut stale = Saver::create(&path, Format::Text).unwrap();
    save(&mut stale, "stale");
    vectors(&[("latest", &[3.0])]).save(&path, Format::Safetensors).unwrap();
    stale.close().unwrap();
    assert_eq!(on_disk(&path), "/latest");
    assert_refused(Saver::append(&path), ErrorKind::File, "cannot be appended to a safetensors file");
}

#[test]
fn pipes_are_written_and_read_directly() {
    for format in FORMATS {
        let (mut reader, writer) = std::io::pipe().unwrap();
        sample().save(format!("/dev/fd/{}", writer.as_raw_fd()), format).unwrap();
        drop(writer);
        let model = blank_sample();
        model.populate(format!("/dev/fd/{}", reader.as_raw_fd())).unwrap();
        assert_same(&model, &sample());
        assert_eq!(reader.read(&mut [0]).unwrap(), 0);
    }
}

#[test]
fn paths_that_cannot_be_used_are_named() {
    let (folder, _) = old_file();
    let missing = folder.path().join("missing/model");
    assert_refused(sample().save(&missing, Format::Text), ErrorKind::File, "missing/model: No such file");
    assert_refused(sample().populate(&missing), ErrorKind::File, "missing/model: No such file");
    assert_refused(sample().save(&folder, Format::Text), ErrorKind::File, "Is a directory");
    assert_refused(sample().populate(&folder), ErrorKind::File, "Is a directory");
}
