//! A folder with the test kernels in it, and the program run there.

use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

macro_rules! shaders {
    ($($name:literal),*) => { [$(($name, include_bytes!(concat!("shaders/", $name)).as_slice())),*] };
}

pub struct Folder(tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let kernels = shaders!["saxpy.spv", "matmul.spv", "narrow.spv"];
        for (name, bytes) in kernels.into_iter().chain(shaders![
            "rounding.spv",
            "subnormals.spv",
            "faulty.spv",
            "lanes.spv",
            "liberties.spv",
            "debugging.spv",
            "images.spv",
            "saxpy.comp",
            "steps.wgsl"
        ]) {
            folder.write(name, bytes);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write<T: bytemuck::Pod>(&self, name: &str, values: &[T]) {
        fs::write(self.path(name), bytemuck::cast_slice(values)).unwrap();
    }

    pub fn read<T: bytemuck::Pod>(&self, name: &str) -> Vec<T> {
        let bytes = fs::read(self.path(name)).unwrap();
        bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    pub fn file_count(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let program = env::var_os("TIDEGATE_BIN").unwrap_or(env!("CARGO_BIN_EXE_tidegate").into());
        let mut command = Command::new(fs::canonicalize(program).unwrap());
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        if let (true, Ok(device)) =
            (arguments.contains("--backend vulkan"), env::var("TIDEGATE_DEVICE"))
        {
            command.args(
                (!arguments.contains("--device")).then_some(["--device", &device]).iter().flatten(),
            );
        }
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// Runs as on a machine without a Vulkan driver.
    pub fn run_without_driver(&self, arguments: &str) -> Outcome {
        let none = self.path("no-driver.json");
        Outcome::of(
            self.command(arguments).env("VK_DRIVER_FILES", &none).env("VK_ICD_FILENAMES", &none),
        )
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// A validation layer writes to standard output, so this also fails on its messages.
    #[track_caller]
    pub fn succeeds_silently(self) {
        assert_eq!(self.exits(0).stdout, "");
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Declares each function as one test on Vulkan and one on the simulator. It is given the flag.
macro_rules! on_both_backends {
    ($($test:ident),* $(,)?) => {
        mod vulkan { $(#[test] fn $test() { super::$test("--backend vulkan") })* }
        mod sim { $(#[test] fn $test() { super::$test("--backend sim") })* }
    };
}
pub(crate) use on_both_backends;

/// A version 1 `.npy` file, laid out as NumPy does.
pub fn npy<T: bytemuck::Pod>(descr: &str, shape: &str, values: &[T]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\0v\0", format!("{header:117}\n").as_bytes(), bytemuck::cast_slice(values)]
        .concat()
}
