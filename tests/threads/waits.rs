//! Threads that wait and enqueue at once.

use crate::rig::*;
use std::thread;
use std::time::Duration;
use tidegate::*;

#[test]
fn threads_with_a_stream_each_get_their_own_results() {
    let mut limits = Limits::EMBEDDED;
    (limits.queues, limits.batches_in_flight, limits.commands) = (1, 2, 16);
    (limits.staging_pieces, limits.batch_commands) = (3, 4);
    everywhere(|rig| {
        // Not even the shortest stall timeout may turn another thread's use into an error.
        let shared = rig.shared_with(Config::new(limits).stall_timeout(Duration::ZERO));
        let work = |first: u32| {
            let gpu = &mut shared.context();
            let lane = Lane::new(gpu)?;
            for number in first..first + 60 {
                let event = lane.fold(gpu, number)?;
                match number % 7 {
                    0 => gpu.wait(event)?,
                    1 => assert_eq!(lane.values(gpu)?, folded(first..=number)),
                    2 => gpu.synchronize()?,
                    _ => {}
                }
            }
            lane.values(gpu).map(|values| assert_eq!(values, folded(first..first + 60)))
        };
        thread::scope(|scope| {
            let threads = [100, 200, 300, 400].map(|first| scope.spawn(move || work(first)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    });
}

#[test]
fn a_wait_for_a_gate_blocks_no_other_thread_and_ends_when_it_opens() {
    everywhere(|rig| {
        let shared = rig.shared();
        let gpu = &mut shared.context();
        let (held, free, gate) = (Lane::new(gpu)?, Lane::new(gpu)?, gpu.create_gate("input")?);
        gpu.on(held.stream).wait(gate)?;
        held.fold(gpu, 7)?;
        thread::scope(|scope| {
            let waiter = scope.spawn(|| held.values(&mut shared.context()));
            for number in 1..=20 {
                free.fold(gpu, number)?;
                assert_eq!(free.values(gpu)?, folded(1..=number));
            }
            assert!(!waiter.is_finished());
            gpu.open_gate(gate)?;
            waiter.join().unwrap().map(|values| assert_eq!(values, folded([7])))
        })
    });
}

#[test]
fn a_gate_that_nobody_opens_is_named_after_the_stall_timeout() {
    everywhere(|rig| {
        let shared = rig.shared_with(config().stall_timeout(Duration::from_millis(5)));
        let gpu = &mut shared.context();
        let (lane, gate) = (Lane::new(gpu)?, gpu.create_gate("forgotten")?);
        gpu.on(lane.stream).wait(gate)?;
        lane.fold(gpu, 3)?;
        let error = gpu.synchronize().unwrap_err();
        assert_eq!((error.kind(), error.name()), (ErrorKind::Stalled, "forgotten"));
        gpu.open_gate(gate)?;
        lane.values(gpu).map(|values| assert_eq!(values, folded([3])))
    });
}

#[test]
fn a_timeout_ends_a_wait_for_a_gate_before_the_stall_timeout() {
    everywhere(|rig| {
        let shared = rig.shared_with(config().stall_timeout(Duration::MAX));
        let gate = shared.context().create_gate("late")?;
        let error = shared.context().wait_timeout(gate, Duration::from_millis(3)).unwrap_err();
        assert_eq!((error.kind(), error.name()), (ErrorKind::Stalled, "late"));
        Ok(())
    });
}

#[test]
fn owned_handles_release_their_objects_and_queued_work_completes() {
    everywhere(|rig| {
        let shared = rig.shared();
        let gpu = &mut shared.context();
        let (before, lane) = (gpu.current_use(), Lane::new(gpu)?);
        let list = gpu.create_list("fold", |list| list.dispatch(&lane.dispatch(&9)).map(drop))?;
        let image = gpu.create_image(ImageDesc::new_2d(Format::R32Float, [2, 2]))?;
        gpu.on(lane.stream).replay(list)?;
        let [kept, dropped] = [(); 2].map(|()| gpu.on(lane.stream).read_async(lane.data).unwrap());
        let kept = Owned::new(&*shared, kept).into_inner();
        let owned =
            (Owned::new(shared.clone(), lane.data), Owned::new(shared.clone(), lane.stream));
        thread::spawn(move || drop(owned)).join().unwrap();
        drop((Owned::new(&*shared, lane.kernel), Owned::new(&*shared, list)));
        drop((Owned::new(&*shared, image), Owned::new(&*shared, dropped)));

        let mut values = [0u32; 4];
        gpu.take(kept, &mut values)?;
        assert_eq!(values, folded([9]));
        gpu.synchronize()?;
        let count = |used: Limits| {
            (used.buffers, used.streams, used.kernels, used.lists, used.staging_pieces)
        };
        assert_eq!(count(gpu.current_use()), count(before));
        Ok(())
    });
}

#[test]
fn an_owned_gate_that_is_dropped_closed_fails_its_waiters() {
    everywhere(|rig| {
        let shared = rig.shared();
        let gate = Owned::new(shared.clone(), shared.context().create_gate("producer")?);
        let event = shared.context().on(Stream::DEFAULT).wait(*gate)?;
        thread::spawn(move || drop(gate));
        let error = shared.context().wait(event).unwrap_err();
        assert_eq!((error.kind(), error.code()), (ErrorKind::Failed, Gate::ABANDONED));
        Ok(())
    });
}

#[test]
fn a_panic_in_a_mapping_closure_poisons_nothing() {
    everywhere(|rig| {
        let shared = rig.shared();
        let buffer = shared.context().create_buffer(BufferDesc::upload(4))?;
        let write = || shared.context().map_write(buffer, |_: &mut [u32]| panic!("on purpose"));
        assert!(thread::scope(|scope| scope.spawn(write).join()).is_err());
        shared.try_with(|gpu| gpu.map_write(buffer, |values| values[0] = 5u32))?;
        let mut bare = std::sync::Arc::into_inner(shared).unwrap().into_context();
        bare.map_read(buffer, |values: &[u32]| assert_eq!(values, [5]))
    });
}
