//! What a user may choose about a run, and what becomes of a choice once the run has begun.

use std::collections::BTreeMap;

use ouroboros_core::event::Options;
use ouroboros_core::limits::Limits;

use crate::{Error, Face, Result};

/// What the user has said about how a Seed is built and judged. The settings decide the rest.
#[derive(Debug, Clone, Default)]
pub struct RunChoices {
    pub checks_only: Option<bool>,
    pub strict: bool,
    pub apply: bool,
    /// How many units to work on at once.
    pub jobs: Option<usize>,
    /// Whether rejected work gets further generations.
    pub auto_evolve: Option<bool>,
    /// These may be changed whenever a job is continued.
    pub limits: Limits,
    /// The flags that choose agents, by name. These too may be changed when a job is continued.
    pub overrides: BTreeMap<String, String>,
}

impl RunChoices {
    /// The options of a new run.
    pub(crate) fn or_defaults(&self, defaults: &Options) -> Options {
        let mut options = defaults.clone();
        options.checks_only = self.checks_only.unwrap_or(defaults.checks_only);
        options.strict |= self.strict;
        options.apply |= self.apply;
        options.jobs = self.jobs.unwrap_or(defaults.jobs);
        options.limits = self.limits.or(defaults.limits);
        options.overrides.extend(self.overrides.clone());
        if self.auto_evolve == Some(false) {
            options.generations = 1;
        }
        options
    }

    /// Refuses a choice that the job `id` did not begin with, since its recorded steps were taken
    /// under other terms. Repeating what it has is fine.
    ///
    /// For example, `run --resume ID --strict` on a run that is not strict is refused. Going on
    /// would end in an approval that the user takes for a strict one.
    pub(crate) fn require_same_as(&self, id: &str, recorded: &Options, face: Face) -> Result<()> {
        let mut changed = Vec::new();
        if self.checks_only == Some(true) && !recorded.checks_only {
            changed.push(face.spell("--checks-only", "checks_only"));
        }
        if self.strict && !recorded.strict {
            changed.push("`--strict`".into());
        }
        if self.apply && !recorded.apply {
            changed.push("`--apply`".into());
        }
        if let Some(jobs) = self.jobs.filter(|jobs| *jobs != recorded.jobs) {
            changed.push(format!("`--jobs {jobs}`"));
        }
        if self.auto_evolve == Some(false) && recorded.generations > 1 {
            changed.push(face.spell("--no-auto-evolve", "auto_evolve: false"));
        }
        if changed.is_empty() {
            return Ok(());
        }

        let changed = changed.join(", ");
        let cause = format!("{id} keeps the options that it began with, so {changed} cannot apply");
        let hint = if self.apply && !recorded.apply {
            "Leave that out, and use `ouroboros apply` once the work is approved."
        } else {
            "Leave that out, or start anew from the Seed."
        };
        Err(Error::input(cause, hint))
    }

    /// Names each choice that only spells out the usual value, where the run has another.
    ///
    /// Models often fill in every parameter of a tool, so these are no reason to refuse a call.
    pub(crate) fn notes_on(&self, options: &Options) -> Vec<String> {
        let mut notes = Vec::new();
        if self.checks_only == Some(false) && options.checks_only {
            notes.push("`checks_only: false` had no effect: the run began with checks only".into());
        }
        if self.auto_evolve == Some(true) && options.generations <= 1 {
            notes.push(
                "`auto_evolve: true` had no effect: the settings or the run's start turned it off; \
                 `ouroboros_ralph` goes on from a verdict"
                    .into(),
            );
        }
        notes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_run_takes_only_the_choices_that_it_began_with() {
        let defaults = Options { jobs: 3, generations: 3, ..Options::default() };
        let nothing = RunChoices::default;
        for (choices, name) in [
            (RunChoices { checks_only: Some(true), ..nothing() }, "--checks-only"),
            (RunChoices { strict: true, ..nothing() }, "--strict"),
            (RunChoices { apply: true, ..nothing() }, "--apply"),
            (RunChoices { jobs: Some(1), ..nothing() }, "--jobs 1"),
            (RunChoices { auto_evolve: Some(false), ..nothing() }, "--no-auto-evolve"),
        ] {
            let refusal = choices.require_same_as("id", &defaults, Face::Terminal).unwrap_err();
            assert!(refusal.to_string().contains(name), "{refusal}");

            let chosen = choices.or_defaults(&defaults);
            assert!(choices.require_same_as("id", &chosen, Face::Terminal).is_ok(), "{name}");
            assert!(nothing().require_same_as("id", &chosen, Face::Terminal).is_ok(), "{name}");
        }
    }
}
