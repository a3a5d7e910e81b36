//! What the kernels must compute, in plain Rust.

/// The kernels' input.
pub fn data() -> Vec<u32> {
    (1..=256u32).map(|at| (at.wrapping_mul(0x9e37_79b9).rotate_left(at) >> 8) % 1000).collect()
}

fn scan(items: &[u32]) -> Vec<u32> {
    (1..=items.len()).map(|count| items[..count].iter().sum()).collect()
}

fn sorted(items: &[u32]) -> Vec<u32> {
    let mut items = items.to_vec();
    items.sort_unstable();
    items
}

fn transposed(items: &[u32]) -> Vec<u32> {
    let side = items.len().isqrt();
    (0..items.len()).map(|at| items[at % side * side + at / side]).collect()
}

fn blurred(items: &[u32]) -> Vec<u32> {
    [&[0], items, &[0]].concat().windows(3).map(|cells| cells.iter().sum()).collect()
}

/// The start of the result that a table names. The rest of the buffer stays zero.
fn start_of(name: &str, data: &[u32]) -> Vec<u32> {
    let by_group = |each: &dyn Fn(&[u32]) -> Vec<u32>| data.chunks(64).flat_map(each).collect();
    match name {
        "sum" => vec![data.iter().sum()],
        "group sums" => by_group(&|items| vec![items.iter().sum()]),
        "column sums" => (0..64).map(|at| data[at..].iter().step_by(64).sum()).collect(),
        "scan" => scan(data),
        "group scans" => by_group(&scan),
        "histogram" => {
            (0..16).map(|bin| data.iter().filter(|&item| item % 16 == bin).count() as u32).collect()
        }
        "sorted groups" => by_group(&sorted),
        "odd items in any order" => data.iter().copied().filter(|item| item % 2 == 1).collect(),
        "distinct in groups" => by_group(&|items| {
            vec![(0..50).filter(|&key| items.iter().any(|item| item % 50 == key)).count() as u32]
        }),
        "square" => (0..256)
            .map(|at| (0..16).map(|k| data[at / 16 * 16 + k] * data[16 * k + at % 16]).sum())
            .collect(),
        "transpose" => transposed(data),
        "transposed groups" => by_group(&transposed),
        "blurred groups" => by_group(&|items| blurred(&blurred(&blurred(items)))),
        _ => panic!("what is `{name}`?"),
    }
}

pub fn is_right(name: &str, result: &[u32]) -> bool {
    let right = start_of(name, &data());
    let (start, rest) = result.split_at(right.len());
    let agrees = if name.ends_with("in any order") {
        sorted(start) == sorted(&right)
    } else {
        start == right
    };
    agrees && rest.iter().all(|&word| word == 0)
}
