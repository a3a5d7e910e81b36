//! Command lists that threads fill without a context.

use crate::rig::*;
use std::thread;
use tidegate::*;

#[test]
fn threads_fill_lists_that_then_run_as_one() {
    everywhere(|rig| {
        let gpu = &mut rig.bare(config());
        let (lane, result) = (Lane::new(gpu)?, gpu.create_buffer(16)?);
        let mut slots = [CommandSlot::EMPTY; 30];
        let (mut lent, mut grown) = (CommandList::new_in(&mut slots), CommandList::new());
        let add = |list: &mut CommandList<'_>, numbers: std::ops::Range<u32>| {
            numbers.for_each(|number| _ = list.dispatch(&lane.dispatch(&number)).unwrap());
        };
        grown.fill(lane.data, 0)?;
        thread::scope(|scope| {
            scope.spawn(|| add(&mut grown, 0..50));
            scope.spawn(|| add(&mut lent, 50..60));
        });
        let mut last = CommandList::new();
        last.copy(lane.data, result)?;
        let list = gpu.create_list("all", |list| {
            assert_eq!(
                [list.operation(&grown)?, list.operation(&lent)?, list.operation(&last)?],
                [0, 51, 61]
            );
            Ok(())
        })?;
        gpu.on(lane.stream).run(list).and(gpu.on(lane.stream).run(list))?;
        assert_eq!(gpu.on(lane.stream).read_vec::<u32>(result)?, folded(0..60));
        Ok(())
    });
}

#[test]
fn a_command_that_does_not_fit_or_is_wrong_leaves_nothing_behind() {
    everywhere(|rig| {
        let gpu = &mut rig.bare(config());
        let (lane, mut slots) = (Lane::new(gpu)?, [CommandSlot::EMPTY; 5]);
        let mut commands = CommandList::new_in(&mut slots);
        commands.dispatch(&lane.dispatch(&1))?;
        let full = commands.dispatch(&lane.dispatch(&2)).unwrap_err();
        assert_eq!((full.kind(), full.asked(), full.allowed()), (ErrorKind::Full, 6, 5));
        let huge = commands.dispatch(lane.dispatch(&2).push_bytes(&[0; 257]));
        assert_eq!((kind(huge), commands.len()), (Some(ErrorKind::TooLarge), 1));
        assert_eq!(commands.fill(lane.data.slice(..20), 0), Ok(1));

        let list = gpu.begin_list("partly")?;
        assert_eq!(kind(gpu.recorder(list).operation(&commands)), Some(ErrorKind::Invalid));
        commands.clear();
        assert!(commands.is_empty());
        commands.dispatch(&lane.dispatch(&3))?;
        assert_eq!(gpu.recorder(list).operation(&commands), Ok(0));
        gpu.end_list(list).and(gpu.on(lane.stream).run(list))?;
        lane.values(gpu).map(|values| assert_eq!(values, folded([3])))
    });
}

#[test]
fn push_constants_of_several_slots_arrive_whole() -> Result<()> {
    let push: [u8; 100] = std::array::from_fn(|at| at as u8 + 1);
    let journal = Journal::new();
    let write = journal.writer();
    let sim = Sim::builder().kernel("look", move |call| write(call.push().to_vec())).build()?;
    let mut gpu = Context::new(sim, config())?;
    let kernel = gpu.create_native_kernel(NativeKernel::new("look", &[]).push_bytes(100))?;
    let mut commands = CommandList::new();
    commands.dispatch(Dispatch::new(kernel, [1; 3]).push_bytes(&push))?;
    let list = gpu.create_list("look", |list| list.operation(&commands).map(drop))?;
    gpu.on(Stream::DEFAULT).run(list)?;
    assert_eq!(journal.take(), [push]);
    Ok(())
}
