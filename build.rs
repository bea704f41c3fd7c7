//! Linker settings for the shared library.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let sanitizers = std::env::var("CARGO_CFG_SANITIZE").unwrap_or_default();
    println!("cargo::rustc-check-cfg=cfg(asan)");
    if sanitizers.contains("address") {
        println!("cargo::rustc-cfg=asan");
    }
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // A missing MKL must fail the link, not the first product. A sanitizer's functions come from the program.
        if sanitizers.is_empty() {
            println!("cargo::rustc-cdylib-link-arg=-Wl,-z,defs");
        }
        // Worker threads may still be running our code when the host calls dlclose.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libdynet_rs.so.{}", env!("CARGO_PKG_VERSION_MAJOR"));
    }
}
