//! Runs whose threads and tasks the seed schedules. The gallery has the mistakes that they find.

mod endings;
mod order;
mod primitives;
mod searches;

use tidegate::sim::Profile;
use tidegate::sim::testkit::Check;
use tidegate::{Config, Context, Limits, Policy, Shared, Sim};

fn check() -> Check {
    Check::new().seeds(0..20).profiles([Profile::discrete()])
}

fn share(sim: Sim) -> tidegate::Result<std::sync::Arc<Shared<Sim>>> {
    let config = Config::new(Limits::EMBEDDED).policy(Policy::Explicit);
    Ok(Shared::new(Context::new(sim, config)?).into())
}
