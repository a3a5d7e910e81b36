//! Bad input names its cause, exits with 2 and changes no file.

use crate::harness::{Folder, npy, on_both_backends};
use crate::run::SAXPY;

on_both_backends!(bad_arguments_change_nothing, bad_kernels_are_refused);

fn bad_arguments_change_nothing(backend: &str) {
    let folder = Folder::new();
    folder.write("out", b"old");
    folder.write("short.npy", &npy("<f4", "4,", &[0f32; 3]));
    let (files, good) =
        (folder.file_count(), format!("{SAXPY} --bind 1=zeros:16 --out 1=out {backend}"));
    for (from, to, cause) in [
        ("--bind 0=f32:1,2.5,3,-4", "", "needs binding 0"),
        ("+u32:4", "", "takes 8 bytes of push constants, but 4"),
        ("--push f32:2+u32:4", "", "takes 8 bytes of push constants, but 0"),
        ("--groups 1", "--groups 1,4294967295", "4294967295"),
        ("--groups 1", "--groups 1,1,1,1", "X[,Y[,Z]]"),
        ("0=4", "0=0", "the workgroup size is 0 on axis x"),
        ("0=4", "0=100000", "max_workgroup_size[x]"),
        ("0=4", "0=-1", "from 0 to 4294967295"),
        ("0=4", "0=4 --spec 0=8", "set twice"),
        ("0=4", "0=4 --entry other", "there is main"),
        ("zeros:16", "zeros:0", "is empty"),
        ("zeros:16", "zeros:99999999999", "but 99999999999 is needed"),
        ("zeros:16", "u8:256", "from 0 to 255"),
        ("zeros:16", "float:1", "`float` is not a type"),
        ("zeros:16", "absent.bin", "absent.bin: No such file"),
        ("zeros:16", "short.npy", "but 12 bytes follow"),
        ("zeros:16", "zeros:16 --bind 0.1=zeros:4", "bound twice"),
        ("zeros:16", "zeros:18 --print 1:f32", "18 bytes are not a whole number of f32"),
        ("1=out", "1=out --out 2=other", "nothing is bound"),
        ("1=out", "1=out --out 0=./out", "written twice"),
        ("1=out", "1=out --out 0=absent/other", "absent/other: No such file"),
        ("1=out", "1=out --trace .", "is a folder"),
        ("1=out", "1=out --trace ./saxpy.spv", "this is the kernel"),
        ("1=out", "1=saxpy.spv", "this is the kernel"),
        ("zeros:16 --out 1=out", "out --trace out", "this is an input"),
    ] {
        let outcome = folder.run(&good.replace(from, to)).exits(2).says(cause);
        assert_eq!(outcome.stdout, "");
        assert_eq!((folder.read::<u8>("out"), folder.file_count()), (b"old".to_vec(), files));
    }
}

fn bad_kernels_are_refused(backend: &str) {
    let folder = Folder::new();
    folder.write("cut.spv", &folder.read::<u8>("saxpy.spv")[..600]);
    folder.write("empty.spv", b"");
    folder.write("my'kernel.hlsl", b"void main() {}");
    folder.write("typo.wgsl", b"\n@compute @workgroup_size(1) fn main() { let x = y; }");
    std::fs::File::create(folder.path("huge.spv")).unwrap().set_len((64 << 20) + 1).unwrap();
    for (file, cause) in [
        ("cut.spv", "truncated at 600 bytes"),
        ("empty.spv", "not SPIR-V"),
        ("huge.spv", "67108864, but 67108865"),
        ("saxpy.comp", "-fshader-stage=compute --target-env=vulkan1.1 saxpy.comp -o saxpy.spv"),
        (
            "my'kernel.hlsl",
            r"-x hlsl -fshader-stage=compute --target-env=vulkan1.1 'my'\''kernel.hlsl'",
        ),
        ("typo.wgsl", "typo.wgsl:2:"),
        ("steps.wgsl", "--entry: add, scale"),
    ] {
        folder.run(&format!("run {file} --groups 1 {backend}")).exits(2).says(cause);
    }
}

#[test]
fn no_output_replaces_a_profile_or_a_kernel_of_a_scenario() {
    let folder = Folder::new();
    folder.write("gpu.toml", b"version = 1");
    folder.write("s.toml", b"version = 1\nsteps = []\nkernels.k = { file = 'saxpy.spv' }");
    for command in ["play s.toml --trace", "check s.toml --save", "check s.toml --trace"] {
        for (file, what) in [("saxpy.spv", "scenario's kernels"), ("gpu.toml", "the profile")] {
            folder.run(&format!("{command} {file} --device gpu.toml")).exits(2).says(what);
        }
    }
    let run = format!("{SAXPY} --bind 1=zeros:16 --device gpu.toml --out 1=gpu.toml");
    folder.run(&run).exits(2).says("the profile");
}

#[test]
fn long_chains_in_wgsl_compile_or_are_refused() {
    let folder = Folder::new();
    let inspect = |declarations: &str, body: &str| {
        let start = "@group(0) @binding(0) var<storage, read_write> x: u32;";
        let main = format!("@compute @workgroup_size(1) fn main() {{\n{body} }}");
        folder.write("long.wgsl", format!("{start}{declarations}{main}").as_bytes());
        folder.run("inspect long.wgsl")
    };
    let branches = |count| format!("if x == 0 {{}} {}", "else if true {}".repeat(count));
    let sum = |count| format!("x = 0{};", " + 1".repeat(count));
    for body in [branches(1000), sum(2000)] {
        inspect("", &body).exits(0);
    }
    for body in [branches(20_000), sum(100_000)] {
        inspect("", &body).exits(2).says("line 2: the code nests too deeply");
    }
    let constants: String = (0..20_000).map(|at| format!("const c{at} = c{};", at + 1)).collect();
    inspect(&format!("{constants} const c20000 = 1u;"), "x = c0;").exits(0);
}

/// It is interrupted while it fills a large file, and while a pipe that nobody reads holds it.
#[cfg(unix)]
#[test]
fn an_interrupt_leaves_no_temporary_file() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};
    let folder = Folder::new();
    let files = folder.file_count();
    let run = format!("{SAXPY} --bind 1=zeros:67108864 --backend sim --no-checks --out 1=out");
    for to_pipe in [true, false] {
        let arguments = format!("{run} {}", if to_pipe { "--out 1=/dev/stdout" } else { "" });
        let mut child = folder.command(&arguments).stdout(Stdio::piped()).spawn().unwrap();
        if to_pipe {
            std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        }
        while !to_pipe && folder.file_count() == files && child.try_wait().unwrap().is_none() {}
        Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
        let status = child.wait().unwrap();
        // On a fast disk the file may be complete before the signal comes.
        let is_written = std::fs::remove_file(folder.path("out")).is_ok();
        assert!(status.signal() == Some(15) || is_written && !to_pipe, "{status}");
        assert_eq!(folder.file_count(), files);
    }
}

#[test]
fn code_that_the_simulator_finds_malformed_is_bad_input() {
    const STORE: u32 = 3 << 16 | 62;
    let folder = Folder::new();
    let mut words = folder.read::<u32>("saxpy.spv");
    let store = words.iter().rposition(|&word| word == STORE).unwrap();
    words[store + 2] = 9999;
    folder.write("saxpy.spv", &words);
    folder.run(&format!("{SAXPY} --bind 1=zeros:16 --backend sim")).exits(2).says("%9999");
}

#[test]
fn a_flag_for_the_simulator_is_not_dropped_in_silence() {
    let run = format!("{SAXPY} --bind 1=zeros:16 --backend vulkan --step-limit 9");
    Folder::new().run(&run).exits(0).says("--step-limit is ignored");
}

#[test]
fn a_missing_feature_and_exhausted_memory_are_named() {
    let folder = Folder::new();
    let narrow =
        "run narrow.spv --groups 1 --push u32:0 --bind 0=u8:0 --bind 1=u16:0 --bind 2=u16:0";
    folder.run(&format!("{narrow} --device minimum")).exits(2).says("does not support Storage8");
    let memory = "heap = 0, heap_bytes = 4194304, device_local = true, host_visible = true, coherent = true, cached = true";
    folder.write("small.toml", format!("version = 1\nmemory_types = [{{ {memory} }}]").as_bytes());
    folder
        .run(&format!("{SAXPY} --bind 1=zeros:8000000 --device small.toml"))
        .exits(3)
        .says("memory");
}

#[test]
fn with_json_even_a_wrong_flag_gives_one_object() {
    let outcome = Folder::new().run("run saxpy.spv --gruops 1 --json").exits(2).says("--groups");
    assert!(outcome.json()["error"].as_str().unwrap().contains("--gruops"));
}
