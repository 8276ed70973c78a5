//! Runs a check once, beside others or alone.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use ouroboros_core::contract::Action;
use ouroboros_core::id::TreeId;
use tokio::sync::{Mutex, RwLock};

use crate::Result;
use crate::built_checkout::{BuiltCheckout, CheckExecution, Coverage};
use crate::config::CheckoutConfig;

#[derive(Default)]
pub(crate) struct RunningChecks {
    /// A check that must run alone takes this for writing. Any other reads it, and holds a clone of
    /// the `Arc`, whose count says how many run.
    machine: RwLock<Arc<()>>,
    /// The checks that have failed, each by its tree and the hash of its action.
    failed: Mutex<HashSet<(TreeId, String)>>,
}

impl RunningChecks {
    /// Also says whether another check was running when this one began or ended.
    pub(crate) async fn run_beside_others(
        &self,
        config: &CheckoutConfig,
        checkout: &mut BuiltCheckout,
        action: &Action,
        timeout: Duration,
    ) -> Result<(CheckExecution, bool)> {
        let key = (checkout.tree().clone(), action.hash());
        let has_failed = self.failed.lock().await.contains(&key);
        let coverage = if has_failed { Coverage::NotMeasured } else { Coverage::Measured };

        let machine = self.machine.read().await;
        let running = Arc::clone(&machine);
        let is_beside_others = || Arc::strong_count(&running) > 2;
        let began_beside_others = is_beside_others();
        let execution = checkout.run(config, action, timeout, coverage).await?;
        if !execution.outcome.passed() {
            self.failed.lock().await.insert(key);
        }
        Ok((execution, began_beside_others || is_beside_others()))
    }

    /// Waits until the others have ended, and lets none begin. It is for a check that has failed.
    pub(crate) async fn run_alone(
        &self,
        config: &CheckoutConfig,
        checkout: &mut BuiltCheckout,
        action: &Action,
        timeout: Duration,
    ) -> Result<CheckExecution> {
        let _machine = self.machine.write().await;
        checkout.run(config, action, timeout, Coverage::NotMeasured).await
    }
}
