//! The committed C header is what cbindgen makes of the source.

use std::path::Path;
use std::{env, fs};

#[test]
fn header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config);
    // Only these, so that the constants of other modules stay out.
    let sources = ["src/capi/mod.rs", "src/model/trainer/mod.rs"].map(|source| root.join(source));
    let mut generated = Vec::new();
    sources.iter().fold(builder, cbindgen::Builder::with_src).generate().unwrap().write(&mut generated);

    let path = root.join("include/dynet_rs.h");
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(fs::read(&path).unwrap() == generated, "include/dynet_rs.h is stale: run `make header`");
}
