//! The kernel of `examples/tensor_cores.rs`. The other libraries are not set up for its features.

#[path = "../../../../examples/tensor_cores/factors.rs"]
mod factors;

use anyhow::{Result, ensure};
use tidegate::ScalarType::Float;
use tidegate::{Backend, Limits, MatrixShape};
use tidegate_llm::graph::{Graph, Place, Shader};

use crate::measure::{Bench, seconds};
use crate::peer::{Style, words};
use crate::report::ARITHMETIC;
use factors::Factors;

const SUBGROUPS: u32 = 4;

/// The kernel with its constants set in the module itself, so that each library gets the same bytes.
fn specialized(constants: &[u32]) -> &'static Shader {
    const OP_SPEC_CONSTANT: u32 = 4 << 16 | 50;
    const OP_DECORATE: u32 = 4 << 16 | 71;
    const SPEC_ID: u32 = 1;
    let mut module = words(include_bytes!("../../../../examples/shaders/tensor.spv"));
    let (mut values, mut at) = (std::collections::HashMap::new(), 5);
    while at < module.len() {
        match module[at..] {
            [OP_DECORATE, id, SPEC_ID, number, ..] => {
                values.extend(constants.get(number as usize).map(|&it| (id, it)))
            }
            [OP_SPEC_CONSTANT, _, id, default, ..] => {
                module[at + 3] = *values.get(&id).unwrap_or(&default)
            }
            _ => {}
        }
        at += module[at] as usize >> 16;
    }
    let spirv = bytemuck::cast_slice(module.leak());
    Box::leak(Box::new(Shader { name: "tensor", spirv, writes: 1 }))
}

pub fn product(bench: &mut Bench) -> Result<()> {
    let gpu = bench.adapter.context(Limits::EMBEDDED)?;
    let usable = |it: &&MatrixShape| **it == MatrixShape::new(it.extent, Float(16), Float(32));
    let shape = gpu.backend().matrix_shapes().iter().filter(usable).map(|it| it.extent).max();
    let info = gpu.info();
    drop(gpu);
    // Neither side asks for a size of subgroups here.
    let Some([m, n, k]) = shape.filter(|_| info.min_subgroup_size == info.max_subgroup_size) else {
        eprintln!(
            "tensor: not run, since it needs matrices of 16-bit floats and one size of subgroups"
        );
        return Ok(());
    };
    // A software device takes minutes to compile the usual block.
    let block @ [height, width, _] = if bench.adapter.software { [16; 3] } else { [128, 64, 64] };
    let shader = specialized(&[&[SUBGROUPS * info.subgroup_size, m, n, k][..], &block].concat());

    let (size, passes) = bench.size((4096, 50), (128, 2));
    let (factors, mut graph) = (Factors::new(size as usize), Graph::default());
    let [a, b] = factors.halves().map(|bytes| graph.filled(bytes));
    let mut product = vec![0f32; (size * size) as usize];
    let c = graph.zeros(Place::Device, product.len());
    (0..passes).for_each(|_| graph.step(shader, size / height * size / width, &[a, b, c], &[size]));
    let jobs = bench.load(&graph, &[("tidegate", Style::CACHED), ("ash", Style::CACHED)])?;
    let operations = f64::from(passes) * 2.0 * f64::from(size).powi(3) / 1e12;
    bench.compare(
        ARITHMETIC,
        jobs,
        |job| Ok(operations / seconds(|| job.run())?),
        |job, _| {
            job.read(c, bytemuck::cast_slice_mut(&mut product))?;
            ensure!(factors.is_product(&product), "the product is wrong");
            Ok(())
        },
    )
}
