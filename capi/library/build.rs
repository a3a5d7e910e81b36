//! Gives the shared library the name that it is installed under.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("windows") => {}
        Ok("macos" | "ios") => {
            println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libtidegate.0.dylib");
        }
        // It is never unloaded, since the Vulkan backend may leave a thread in its code.
        _ => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libtidegate.so.0,-z,nodelete"),
    }
}
