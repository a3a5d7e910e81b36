//! Compiles other programs' modules on both backends, with their constants at the defaults.

use std::{env, fs};

use tidegate::sim::Profile;
use tidegate::{Backend, Context, KernelDesc, Limits, Sim, Spirv, Vulkan};

/// Prints each refusal. Whatever fits the device's features and limits must compile.
fn load(backend: impl Backend, folders: &str) -> usize {
    let (mut gpu, mut failures) = (Context::new(backend, Limits::DESKTOP).unwrap(), 0);
    for folder in folders.split(':') {
        let paths: Vec<_> =
            fs::read_dir(folder).expect(folder).map(|it| it.unwrap().path()).collect();
        let mut loaded = 0;
        for path in &paths {
            let bytes = fs::read(path).unwrap();
            // SAFETY: programs give these very modules to drivers, and none is run here.
            let module = unsafe { Spirv::trusted(&bytes) }.unwrap();
            let reflection = module.reflect(module.find_entry(None).unwrap(), &[]);
            let is_unfit = reflection.is_ok_and(|it| it.check(&gpu.info()).is_err());
            match gpu.create_kernel(KernelDesc::new(module)).and_then(|it| gpu.destroy_kernel(it)) {
                Ok(()) => loaded += 1,
                Err(error) => {
                    println!("{}: {error}", path.display());
                    failures += usize::from(!is_unfit);
                }
            }
        }
        println!("{} loads {loaded} of the {} in {folder}", gpu.backend().name(), paths.len());
        failures += usize::from(loaded == 0);
    }
    failures
}

pub fn modules_load() {
    let folders =
        env::var("TIDEGATE_MODULES").expect("TIDEGATE_MODULES names folders, with colons between");
    let simulator = Sim::builder().profile(Profile::discrete()).build().unwrap();
    assert_eq!([load(simulator, &folders), load(Vulkan::open().unwrap(), &folders)], [0; 2]);
}
