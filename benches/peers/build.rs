//! Compiles the C side of the workload `fresh-c`.

fn main() {
    println!("cargo::rerun-if-changed=src/workload/from_c.c");
    println!("cargo::rerun-if-changed=../../capi/include/tidegate.h");
    #[cfg(feature = "c")]
    cc::Build::new()
        .file("src/workload/from_c.c")
        .include("../../capi/include")
        .warnings_into_errors(true)
        .compile("from_c");
}
