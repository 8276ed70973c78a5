//! The checkout of the base, and the snapshot of its build caches that all others start from.
//!
//! Hidden checks run on the base too, and a cache would keep a hidden test, compiled or quoted in a
//! diagnostic. So only a snapshot is ever lent, and it is never taken after a criterion's check has
//! run there.

use std::sync::Arc;

use ouroboros_core::log::OrLog;
use tokio::sync::{Mutex, MutexGuard, OnceCell};

use crate::Result;
use crate::build_cache::BuildCacheSnapshot;
use crate::built_checkout::BuiltCheckout;
use crate::config::CheckoutConfig;

#[derive(Default)]
pub(crate) struct BaseCheckout {
    /// Its lock is held while the base is built, and while a check runs there.
    checkout: Mutex<Option<BuiltCheckout>>,
    /// Its lock is held while the base is copied, and never while a check runs.
    caches: Mutex<BaseCaches>,
    of_earlier_run: OnceCell<Option<Arc<BuildCacheSnapshot>>>,
}

#[derive(Default)]
struct BaseCaches {
    state: CacheState,
    snapshot: Option<Arc<BuildCacheSnapshot>>,
}

/// How the caches in the base's own checkout relate to their snapshot.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum CacheState {
    /// They hold nothing that the snapshot lacks.
    #[default]
    Copied,
    /// The project's own commands have added to them. A copy can take long, so it is put off until
    /// someone needs it, or until it is about to be too late.
    WorthCopying,
    /// A criterion's check has run there, so they must never be copied again.
    Secret,
}

/// The base's checkout, built, and reserved for one check.
pub(crate) struct ReservedBase<'a> {
    checkout: MutexGuard<'a, Option<BuiltCheckout>>,
    /// Whether no criterion's check has run there, so that its results may be kept.
    pub(crate) is_clean: bool,
}

impl BaseCheckout {
    /// Waits for the checkout, and saves its caches if the next check would spoil them.
    ///
    /// This rests on no order of checks. After a resume, an authored check may be the first thing
    /// that runs on the base, and then the snapshot holds only what the build made.
    pub(crate) async fn reserve(
        &self,
        config: &CheckoutConfig,
        is_project_check: bool,
        build: impl AsyncFnOnce(Option<Arc<BuildCacheSnapshot>>) -> Result<BuiltCheckout>,
    ) -> Result<ReservedBase<'_>> {
        let mut checkout = self.checkout.lock().await;
        let of_earlier_run = self.of_earlier_run(config).await?;
        let is_new = checkout.is_none();
        let base = match &mut *checkout {
            Some(base) => base,
            none => none.insert(build(of_earlier_run.clone()).await?),
        };

        let mut caches = self.caches.lock().await;
        let adds_to_caches = of_earlier_run.is_none() && (is_new || is_project_check);
        if adds_to_caches && caches.state != CacheState::Secret {
            caches.state = CacheState::WorthCopying;
        }
        if !is_project_check {
            caches.update_snapshot(config, base).await;
            caches.state = CacheState::Secret;
        }
        Ok(ReservedBase { checkout, is_clean: caches.state != CacheState::Secret })
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.checkout.try_lock().is_err()
    }

    /// The best snapshot that can be had without waiting for a check on the base.
    pub(crate) async fn snapshot(
        &self,
        config: &CheckoutConfig,
    ) -> Result<Option<Arc<BuildCacheSnapshot>>> {
        if let Some(snapshot) = self.of_earlier_run(config).await? {
            return Ok(Some(snapshot));
        }
        let mut caches = self.caches.lock().await;
        if let Ok(checkout) = self.checkout.try_lock()
            && let Some(base) = &*checkout
        {
            caches.update_snapshot(config, base).await;
        }
        Ok(caches.snapshot.clone())
    }

    async fn of_earlier_run(
        &self,
        config: &CheckoutConfig,
    ) -> Result<Option<Arc<BuildCacheSnapshot>>> {
        let recall =
            || async { Result::Ok(BuildCacheSnapshot::recall(config).await?.map(Arc::new)) };
        Ok(self.of_earlier_run.get_or_try_init(recall).await?.clone())
    }
}

impl ReservedBase<'_> {
    pub(crate) fn checkout(&mut self) -> &mut BuiltCheckout {
        self.checkout.as_mut().expect("it was built before it was reserved")
    }
}

impl BaseCaches {
    async fn update_snapshot(&mut self, config: &CheckoutConfig, base: &BuiltCheckout) {
        if self.state != CacheState::WorthCopying {
            return;
        }
        // The old one is let go first, so that the new one can take its place in the cache.
        self.snapshot = None;
        // Without a snapshot, builds are only slower.
        let taken =
            BuildCacheSnapshot::take(config, base.prepared(), base.has_failed_build()).await;
        self.snapshot = taken.or_log("the base's build caches could not be copied").map(Arc::new);
        self.state = CacheState::Copied;
    }
}
