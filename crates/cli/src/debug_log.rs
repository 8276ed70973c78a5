//! The debug log, which `OUROBOROS_LOG` turns on.
//!
//! Without that variable no subscriber is set, so an event costs one comparison. With it, each
//! event becomes one line that has passed through the [`Redactor`]. That takes out keys, but cannot
//! know a hidden check. So no event may hold a prompt, a reply, a check's script or expected
//! output, or a command's arguments or input.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::redact::Redactor;
use ouroboros_core::text::printable;
use ouroboros_workspace::{Env, platform};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::layer::SubscriberExt;

use crate::{config, live_lines};

pub(crate) const VARIABLE: &str = "OUROBOROS_LOG";
/// The names of all of our crates begin with this, and a target matches by its beginning.
const OWN_TARGETS: &str = "ouroboros";

#[derive(Clone, Copy)]
pub(crate) enum LogDestination {
    Stderr,
    /// The terminal UI draws over the whole screen, so its log goes to [`file_in`] the state
    /// folder.
    File,
}

/// Starts the log if the user has asked for it.
pub(crate) fn start(destination: LogDestination) -> Result<()> {
    let wanted = std::env::var_os(VARIABLE).unwrap_or_default();
    if wanted.is_empty() {
        return Ok(());
    }
    let filter = parse_filter(&wanted.to_string_lossy())?;

    let env = config::environment();
    let file = match destination {
        LogDestination::Stderr => None,
        LogDestination::File => Some(open_file(&config::state_folder(&env)?)?),
    };
    let sink = LogSink { redactor: redactor(env), file };
    // A closed stderr is the reader's choice, and the layer would report it on that same stderr.
    let lines = tracing_subscriber::fmt::layer().with_writer(sink).log_internal_errors(false);
    tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(filter).with(lines),
    )?;

    tracing::info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "the log begins");
    Ok(())
}

pub(crate) fn file_in(state: &Path) -> PathBuf {
    state.join("logs").join("tui-debug.log")
}

fn open_file(state: &Path) -> io::Result<File> {
    let path = file_in(state);
    platform::private_folder(path.parent().unwrap_or(state))?;
    Ok(fs_err::OpenOptions::new().create(true).append(true).open(path)?.into_file())
}

/// Reads a list such as `info,ouroboros_agents=debug`. A level by itself is for our own crates, so
/// any other crate is silent unless it is named.
fn parse_filter(list: &str) -> Result<Targets, Problem> {
    let mut filter = Targets::new();
    for item in list.split(',') {
        let (target, level) = item.split_once('=').unwrap_or((OWN_TARGETS, item));
        let (target, level) = (target.trim(), level.trim());
        // An empty target would match every crate, and `LevelFilter` takes an empty level as
        // `error`.
        let is_whole = !target.is_empty() && !level.is_empty();
        let Some(level) = level.parse::<LevelFilter>().ok().filter(|_| is_whole) else {
            let cause = format!("`{item}` is neither a level nor like `target=level`");
            let hint = "Use off, error, warn, info, debug or trace, or a list like \
                        `warn,ouroboros_agents=debug`.";
            return Err(Problem::new(cause, hint).in_file(VARIABLE));
        };
        filter = filter.with_target(target.replace('-', "_"), level);
    }
    Ok(filter)
}

fn redactor(env: Env) -> Redactor {
    // A field is written as a quoted string, in which a secret's `"` or `\` is escaped.
    let with_escaped = |secret: String| {
        let quoted = format!("{secret:?}");
        [quoted[1..quoted.len() - 1].to_owned(), secret]
    };
    Redactor::new(config::secrets(env).into_iter().flat_map(with_escaped))
}

/// The layer formats a whole event before it writes, so each write is one event, and no secret can
/// be split between two.
struct LogSink {
    redactor: Redactor,
    /// Without one, the log goes to stderr.
    file: Option<File>,
}

impl LogSink {
    /// One line, so that text from elsewhere can neither steer a terminal nor pass for an event.
    fn safe_line(&self, event: &str) -> String {
        // The first pass finds a secret that spans lines. The second finds one that was broken up
        // by a control character.
        let event = self.redactor.redact(event.trim_end());
        let line = printable(&event).replace(['\n', '\t'], " ");
        self.redactor.redact(&line) + "\n"
    }
}

impl<'a> MakeWriter<'a> for LogSink {
    type Writer = &'a Self;

    fn make_writer(&'a self) -> &'a Self {
        self
    }
}

impl Write for &LogSink {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = self.safe_line(&String::from_utf8_lossy(event));
        match self.file.as_ref() {
            Some(mut file) => file.write_all(line.as_bytes())?,
            None => live_lines::above(|| io::stderr().write_all(line.as_bytes()))?,
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tracing::Level;

    use super::*;

    #[test]
    fn a_level_is_for_our_crates_and_others_must_be_named() {
        for (list, target, level, is_logged) in [
            ("debug", "ouroboros_workspace::git", Level::DEBUG, true),
            ("INFO", "ouroboros::commands", Level::DEBUG, false),
            ("trace", "hyper_util::client", Level::ERROR, false),
            ("warn, hyper-util=debug", "hyper_util::client", Level::DEBUG, true),
            ("debug,ouroboros_workspace=off", "ouroboros_workspace::git", Level::WARN, false),
            ("ouroboros_agents=debug", "ouroboros_engine", Level::ERROR, false),
        ] {
            let filter = parse_filter(list).unwrap();
            assert_eq!(filter.would_enable(target, &level), is_logged, "{list}: {target}");
        }
        for list in ["verbose", "=trace", "ouroboros=", "debug,", "a=b=c"] {
            assert!(parse_filter(list).is_err(), "{list}");
        }
    }

    #[test]
    fn an_event_becomes_one_line_with_no_secret_or_control_character() {
        let secrets = [("A_KEY", "dummy\"key\\1234"), ("B_TOKEN", "two\nlines-1234")];
        let env = secrets.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let sink = LogSink { redactor: redactor(env.into()), file: None };
        for (event, line) in [
            ("error=dummy\"key\\1234\n", "error=[redacted]\n"),
            (r#"model="dummy\"key\\1234""#, "model=\"[redacted]\"\n"),
            ("dummy\"k\u{7}ey\\1234", "[redacted]\n"),
            ("two\nlines-1234", "[redacted]\n"),
            ("a\u{1b}[2Jb\r\nINFO forged\n", "ab INFO forged\n"),
        ] {
            assert_eq!(sink.safe_line(event), line);
        }
    }
}
