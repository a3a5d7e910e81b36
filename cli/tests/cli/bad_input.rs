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
