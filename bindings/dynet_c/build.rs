//! Linker settings for the shared library.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // OUT_DIR lies under PROFILE/build, and the engine is in PROFILE.
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let profile = out.ancestors().skip_while(|folder| !folder.ends_with("build")).nth(1).unwrap();
    println!("cargo::rustc-link-search=native={}", profile.display());
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // The engine is installed in the same folder. Programs linked to DyNet's library ask for plain libdynet_c.so,
        // and get this one through its symbolic link.
        let major = env!("CARGO_PKG_VERSION_MAJOR");
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,defs,-soname,libdynet_c.so.{major},-rpath,$ORIGIN");
    }
}
