//! Named buffers with their addresses, and the elements of arrays.

use crate::harness::{Folder, on_both_backends};
use serde_json::json;

const LINKED: &str = "linked.spv --groups 1 --buffer b=address:a+f32:2 --buffer a=address:b+f32:0.5 \
    --buffer sum=zeros:4";
const GATHER: &str = "run gather.spv --groups 3 --bind 0[0]=u32:1 --bind 2=u32:10,20,30 \
    --bind 3=u32:100,200,300 --image 3=1x3 --bind 1[0]=zeros:4 --bind 1[2]=zeros:4";
const REST: &str = "--bind 0[1]=u32:2 --bind 1[1]=zeros:4";

on_both_backends!(named_buffers_are_reached_by_address, elements_texels_and_layers_are_bound);

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("linked.spv", include_bytes!("shaders/linked.spv"));
    folder.write("gather.spv", include_bytes!("shaders/gather.spv"));
    folder
}

fn named_buffers_are_reached_by_address(backend: &str) {
    let folder = folder();
    let flags = "--push address:a,sum+u32:3 --print sum:f32 --out b=b.bin --json";
    let report = folder.run(&format!("run {LINKED} {flags} {backend}")).exits(0).json();
    assert_eq!(report["printed"], json!([{ "name": "sum", "type": "f32", "values": [7.0] }]));
    assert_eq!(folder.read::<f32>("b.bin")[2], 4.0);
}

fn elements_texels_and_layers_are_bound(backend: &str) {
    let flags = format!("{GATHER} {REST} --print 1[1]:u32 --print 1[2]:u32 {backend}");
    assert_eq!(folder().run(&flags).exits(0).stdout, "1[1]: 222\n1[2]: 331\n");
}

#[test]
fn check_compares_addresses_by_their_buffers() {
    let flags = "--push address:a,sum+u32:3 --device discrete --seeds 1";
    let check = |first| folder().run(&format!("check {LINKED} {flags} --expect b={first}+f32:4"));
    check("address:a").exits(0);
    for wrong in ["address:sum", "u64:12345"] {
        assert!(check(wrong).exits(1).stdout.starts_with("wrong-value: element 0 of `buffer b`"));
    }
}

#[test]
fn what_is_missing_or_misplaced_is_named() {
    let folder = folder();
    let files = folder.file_count();
    let linked = |flags| format!("run {LINKED} --out sum=sum.bin --push address:a+{flags}");
    for (arguments, cause) in [
        (
            linked("address:total+u32:1"),
            "address:total: there is no such buffer; add --buffer total=",
        ),
        (linked("address:+u32:1"), "`address:` does not name a buffer"),
        (linked("address:sum+u32:1 --buffer a=zeros:4"), "buffer a is given twice"),
        (linked("address:sum+u32:1 --print c:f32"), "no buffer is named `c`"),
        (linked("address:sum+u32:1 --buffer 0=zeros:4"), "expected NAME=DATA"),
        (linked("address:sum+u32:1 --bind a=zeros:4"), "expected [SET.]BINDING="),
        (format!("{GATHER} --bind 0[1]=u32:2"), "the kernel needs binding 1[1]; add --bind 1[1]="),
        (format!("{GATHER} --bind 1[1]=u32:2"), "the kernel needs binding 0[1]"),
        (format!("{GATHER} {REST} --bind 0[2]=u32:2"), "room for 2 elements, so there is no 0[2]"),
        (format!("{GATHER} {REST} --bind 0=u32:2"), "binding 0 is an array"),
        (format!("{GATHER} {REST} --bind 2[0]=u32:2"), "binding 2 is not an array"),
        (format!("{GATHER} {REST} --buffer a=address:2"), "only a plain buffer has an address"),
    ] {
        folder.run(&format!("{arguments} --backend sim")).exits(2).says(cause);
    }
    assert_eq!(folder.file_count(), files);
}

#[test]
fn check_compares_named_buffers_but_not_the_addresses_in_them() {
    let check = format!("check {LINKED} --seeds 2 --push address:a,sum+u32:3");
    folder().run(&check).exits(0);
    assert!(
        folder().run(&format!("{check} --expect sum=f32:8")).exits(1).stdout.contains("buffer sum")
    );
}

#[test]
fn a_bad_address_is_a_finding() {
    let run = |sum| {
        folder().run(&format!("run {LINKED} --push address:a+{sum}+u32:1 --backend sim --json"))
    };
    assert_eq!(run("u64:0").exits(1).json()["findings"][0]["kind"], "bad-address");
    run("address:sum").exits(0);
}
