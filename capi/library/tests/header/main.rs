//! Generates `tidegate.h` from the public items of its sections' sources, and checks the committed
//! copy. With `TIDEGATE_WRITE_HEADER=1` it replaces that copy.

mod items;

use std::{env, fs, path::Path};

const PORTABLE: &str = "results handles config contexts buffers images transfers kernels \
    dispatches streams events lists profiles firmware";
const HOSTED: &str = "vulkan devices mappings checks";

fn generate(capi: &Path) -> String {
    let mut header = String::from(include_str!("start.h"));
    for (folder, names) in [("src/calls", PORTABLE), ("library/src/sections", HOSTED)] {
        let files = fs::read_dir(capi.join(folder)).unwrap().map(|it| it.unwrap().file_name());
        let count = files.filter(|name| name != "mod.rs").count();
        assert_eq!(count, names.split(' ').count(), "a file of {folder} is not in the header");
        for name in names.split(' ') {
            let source = fs::read_to_string(capi.join(format!("{folder}/{name}.rs"))).unwrap();
            header += &items::section(&syn::parse_file(&source).unwrap());
        }
    }
    header + "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n"
}

#[test]
fn the_committed_header_is_current() {
    let capi = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let (path, header) = (capi.join("include/tidegate.h"), generate(capi));
    if env::var_os("TIDEGATE_WRITE_HEADER").is_some() {
        fs::write(&path, &header).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == header,
        "tidegate.h is stale: run this test with TIDEGATE_WRITE_HEADER=1"
    );
}
