//! Starts the app that a check talks to. This runs inside the check's sandbox, and what it starts
//! is ended with the rest of the check's processes.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use ouroboros_toolchains::report::REPORTS_VARIABLE;
use ouroboros_toolchains::shell::quote;

use crate::config::CheckoutConfig;

/// The hidden command of this program that calls [`start`] with its input, and prints the port.
pub const COMMAND: &str = "start-server";
/// The exit status of a check whose server did not start.
pub(crate) const NOT_STARTED: i32 = 125;

const START_LIMIT: Duration = Duration::from_mins(1);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The bash that starts a server and exports its `$PORT`.
///
/// What the server prints is shown only if it does not start. Otherwise a line of its log could be
/// taken for the output that the check expects.
pub(crate) fn script(config: &CheckoutConfig, start: &str) -> String {
    let (start, program) = (quote(start), quote(&config.own_program.to_string_lossy()));
    let log = format!(r#""${REPORTS_VARIABLE}/server.log""#);
    format!(
        "PORT=$(printf %s {start} | {program} {COMMAND} 2>{log}) || \
         {{ cat {log} >&2; exit {NOT_STARTED}; }}\nexport PORT\n"
    )
}

/// Runs `command` with a free port in `$PORT`, and returns that port once something listens there.
/// The inner error says how the app failed to.
pub fn start(command: &str) -> io::Result<Result<u16, String>> {
    let port = free_port()?;
    let mut app = Command::new("bash")
        .args(["-c", command])
        .env("PORT", port.to_string())
        .stdin(Stdio::null())
        .stdout(io::stderr())
        .spawn()?;

    let is_open = || Ok(TcpStream::connect(("localhost", port)).is_ok());
    Ok(wait_for(&mut app, START_LIMIT, is_open)?.map(|()| port).map_err(|fault| match fault {
        NotServing::Ended(status) => format!("the app ended before it served $PORT ({status})"),
        NotServing::TimedOut => "the app did not start to serve $PORT".into(),
    }))
}

pub(crate) enum NotServing {
    Ended(ExitStatus),
    TimedOut,
}

pub(crate) fn free_port() -> io::Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

/// Waits until the `server` that was just started `is_ready`.
pub(crate) fn wait_for(
    server: &mut Child,
    limit: Duration,
    mut is_ready: impl FnMut() -> io::Result<bool>,
) -> io::Result<Result<(), NotServing>> {
    let began = Instant::now();
    while !is_ready()? {
        // A start script may put the server in the background and exit with 0.
        if let Some(status) = server.try_wait()?.filter(|status| !status.success()) {
            return Ok(Err(NotServing::Ended(status)));
        }
        if began.elapsed() > limit {
            return Ok(Err(NotServing::TimedOut));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(Ok(()))
}
