//! Which types can cross threads. Programs come to rely on each of these.

use std::cell::Cell;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;
use tidegate::*;

/// Its inherent constants hide those of [`Otherwise`] where their bounds hold.
struct Is<T>(PhantomData<T>);

trait Otherwise {
    const SEND: bool = false;
    const SYNC: bool = false;
}

impl<T> Otherwise for Is<T> {}

impl<T: Send> Is<T> {
    const SEND: bool = true;
}

impl<T: Sync> Is<T> {
    const SYNC: bool = true;
}

macro_rules! expect {
    ($send_and_sync:expr => $($type:ty),+) => {$(
        assert_eq!((Is::<$type>::SEND, Is::<$type>::SYNC), $send_and_sync, stringify!($type));
    )+};
}

/// A lock for one thread at a time.
struct Local(Cell<bool>);

// SAFETY: it never runs a closure.
unsafe impl Lock for Local {
    const UNLOCKED: Self = Self(Cell::new(false));

    fn with<T>(&self, _: impl FnOnce() -> T) -> T {
        unreachable!("only the type is used: {:?}", self.0)
    }

    fn try_with<T>(&self, _: impl FnOnce() -> T) -> Option<T> {
        None
    }
}

#[test]
fn a_bare_context_moves_between_threads_but_is_never_shared() {
    expect!((true, false) => Context<Vulkan>, Context<Sim>, Context<AnyBackend>);
    expect!((true, false) => On<'_, Sim>, Context<Sim, Immediate<'_, Sim>>);
    expect!((false, false) => Recorder<'_>);
    expect!((true, true) => Buffer, Event, Gate, ReadEvent, PeerCopy, Callback, Error);
    expect!((true, true) => Dispatch<'_>, CommandList<'_>);
}

#[test]
fn a_shared_context_crosses_threads_as_far_as_its_lock_does() {
    expect!((true, true) => Shared<Vulkan>, Shared<Sim, SpinLock>, Shared<Sim, CriticalSection>);
    expect!((true, true) => StaticShared<Vulkan>, SharedContext<'_, Vulkan>, Finished<'_, Vulkan>);
    expect!((true, true) => Owned<Buffer, Arc<Shared<Vulkan>>>, ProgressThread);
    expect!((true, false) => Shared<Sim, Local>, StaticShared<Sim, Local>);
    expect!((false, false) => SharedContext<'_, Sim, Local>, Finished<'_, Sim, Local>);
    expect!((false, false) => Owned<Buffer, &Shared<Sim, Local>>, Owned<Gate, Rc<Shared<Sim>>>);
}

#[test]
fn one_bound_lets_generic_code_cross_threads() {
    fn cross<B: SendBackend>(context: Context<B>) -> Result<()> {
        expect!((true, false) => Context<B>);
        expect!((true, true) => Shared<B>, Arc<Shared<B>>, StaticShared<B>, SharedContext<'_, B>);
        expect!((true, true) => Finished<'_, B>, Owned<Buffer, Arc<Shared<B>>>);
        let shared = Arc::new(Shared::new(context));
        let _progress = ProgressThread::spawn(shared.clone())?;
        std::thread::spawn(move || shared.context().synchronize()).join().unwrap()
    }
    let _ = [cross::<Vulkan> as *const (), cross::<AnyBackend> as *const ()];
    cross(Context::new(Sim::seeded(1), Limits::EMBEDDED).unwrap()).unwrap();
}
