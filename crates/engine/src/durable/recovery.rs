//! Getting over an agent's trouble with nobody there: by trying again, by going to another agent,
//! or by waiting for a limit to reset. None of it costs an attempt.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use ouroboros_agents::{Agent, Fault, FaultKind, local_time};
use ouroboros_core::event::ProcessAttached;
use ouroboros_core::limits::Limits;
use ouroboros_core::log::OrLog;
use ouroboros_core::text;
use ouroboros_journal::NewEvent;

use super::meter::require_measurable_by;
use super::session::Session;
use crate::{Engine, Result};

/// The pauses before an overloaded agent is called again. It has made tries of its own by then.
const OVERLOAD_PAUSES: [Duration; 3] =
    [Duration::from_secs(2), Duration::from_secs(8), Duration::from_secs(30)];
/// Where nothing says how long trouble lasts, the wait doubles from the first up to the longest.
const FIRST_WAIT: Duration = Duration::from_mins(1);
const LONGEST_BLIND_WAIT: Duration = Duration::from_mins(30);
/// Two clocks never quite agree.
const MARGIN: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(200);

/// Until when each account is of no use. It is not stored: a new process finds out for nothing.
#[derive(Default)]
pub(crate) struct Outages(Mutex<BTreeMap<String, Timestamp>>);

impl Outages {
    fn end_of(&self, agent: &Agent) -> Option<Timestamp> {
        self.ends().get(&agent.account()).copied().filter(|end| *end > Timestamp::now())
    }

    fn ends(&self) -> MutexGuard<'_, BTreeMap<String, Timestamp>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The agents that may take one call: the one that was chosen, and then the user's backups.
pub(crate) struct Candidates<'a> {
    engine: &'a Engine,
    agents: Vec<&'a Agent>,
}

impl Engine {
    /// A backup under which the run's `limits` could not be kept is left out.
    pub(crate) fn candidates<'a>(&'a self, chosen: &'a Agent, limits: &Limits) -> Candidates<'a> {
        let backups = self.settings.agents.backups.iter().filter(|backup| {
            backup.account() != chosen.account() && require_measurable_by(backup, limits).is_ok()
        });
        Candidates { engine: self, agents: std::iter::once(chosen).chain(backups).collect() }
    }
}

impl<'a> Candidates<'a> {
    pub(crate) fn that_answer(mut self) -> Self {
        self.agents.retain(|agent| agent.can_answer());
        self
    }

    /// The first that is of use now, or else the one that will be soonest.
    pub(crate) fn best(&self) -> Option<&'a Agent> {
        self.agents.iter().copied().min_by_key(|agent| self.engine.outages.end_of(agent))
    }
}

/// The troubles of one call so far.
pub(crate) struct Recovery<'a> {
    session: &'a Session<'a>,
    /// A pool's agents are not known here.
    candidates: Option<Candidates<'a>>,
    overloads: usize,
    /// The accounts that have failed since the last wait.
    failed: BTreeSet<String>,
    waits: u32,
    waited: Duration,
}

impl<'a> Recovery<'a> {
    pub(crate) fn new(session: &'a Session<'a>, candidates: Option<Candidates<'a>>) -> Self {
        let (failed, waited) = (BTreeSet::new(), Duration::ZERO);
        Self { session, candidates, overloads: 0, failed, waits: 0, waited }
    }

    /// Whoever is to take the call now.
    pub(crate) fn agent(&self) -> Option<&'a Agent> {
        self.candidates.as_ref()?.best()
    }

    /// Returns when the call is worth making again, and fails with `fault` if it is not.
    pub(crate) async fn get_over(&mut self, fault: Fault) -> Result<()> {
        let engine = self.session.engine;
        // A chat that declines or has gone quiet does not come back with time.
        if !fault.kind.passes_with_time() || fault.agent == Agent::CHAT {
            return Err(fault.into());
        }
        let cause = text::headline(&format!("{} {}", fault.agent, fault.kind), 200);
        if let (FaultKind::Overloaded(_), Some(pause)) =
            (&fault.kind, OVERLOAD_PAUSES.get(self.overloads))
        {
            self.overloads += 1;
            engine.say(format!("Trying again in {} s: {cause}", pause.as_secs()));
            return self.sleep_until(later_by(*pause)).await;
        }

        let mut end = later_by(wait_for(fault.kind.resets_in(), self.waits));
        let agents = self.candidates.iter().flat_map(|candidates| &candidates.agents);
        if let Some(troubled) = agents.into_iter().find(|agent| agent.name() == fault.agent) {
            engine.outages.ends().insert(troubled.account(), end);
            self.failed.insert(troubled.account());
        }
        if let Some(next) = self.agent().filter(|_| !self.failed.is_empty()) {
            match engine.outages.end_of(next) {
                None if !self.failed.contains(&next.account()) => {
                    engine.say(format!("Going on with {}: {cause}", next.name()));
                    return Ok(());
                }
                soonest => end = soonest.unwrap_or_else(Timestamp::now),
            }
        }

        self.waited += end.duration_since(Timestamp::now()).unsigned_abs();
        if engine.settings.longest_wait.is_none_or(|longest| self.waited > longest) {
            return Err(fault.into());
        }
        self.wait(end, &cause).await
    }

    async fn wait(&mut self, end: Timestamp, cause: &str) -> Result<()> {
        let (engine, meter) = (self.session.engine, &self.session.meter);
        let _stopped = StoppedClock::of(self.session);
        engine.say(format!("Waiting until {}: {cause}", local_time(end)));
        if self.waits == 0 {
            engine.notify_of_wait(meter.job(), cause, end).await;
        }
        self.waits += 1;
        self.failed.clear();
        self.sleep_until(end).await
    }

    /// It goes by the time of day, because a timer stands still while a laptop sleeps.
    async fn sleep_until(&self, end: Timestamp) -> Result<()> {
        while Timestamp::now() < end {
            self.session.meter.require_budget_left()?;
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }
}

/// How long to leave an account alone, after `waits` that have not helped. An agent that keeps
/// naming a time which has passed is not taken at its word for ever.
fn wait_for(resets_in: Option<Duration>, waits: u32) -> Duration {
    let doubled =
        |first: Duration| first.saturating_mul(1 << waits.min(16)).min(LONGEST_BLIND_WAIT);
    match resets_in {
        Some(resets_in) => resets_in.saturating_add(doubled(MARGIN)),
        None => doubled(FIRST_WAIT),
    }
}

fn later_by(wait: Duration) -> Timestamp {
    Timestamp::now().checked_add(wait).unwrap_or(Timestamp::MAX)
}

/// Until it is dropped, time does not count against the job's limit.
struct StoppedClock<'a>(&'a Session<'a>);

impl<'a> StoppedClock<'a> {
    fn of(session: &'a Session<'a>) -> Self {
        session.meter.stop_clock();
        Self(session)
    }
}

impl Drop for StoppedClock<'_> {
    fn drop(&mut self) {
        let Session { engine, meter, .. } = self.0;
        meter.restart_clock();
        // The time before this event is not the job's for later processes and reports either.
        let attached = NewEvent::note(ProcessAttached { limits: meter.limits });
        engine.journal.append(meter.job(), &[attached]).or_log("a wait counts as working time");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_follows_the_reset_and_grows_when_that_does_not_help() {
        for (resets_in, waits, seconds) in [
            (Some(18_000), 0, 18_001),
            (Some(0), 0, 1),
            (Some(0), 6, 64),
            (None, 0, 60),
            (None, 2, 240),
            (None, 99, 1_800),
        ] {
            assert_eq!(wait_for(resets_in.map(Duration::from_secs), waits).as_secs(), seconds);
        }
    }
}
