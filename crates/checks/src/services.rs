//! Starts the servers that a project's tests need. This runs inside a check's sandbox, and what it
//! starts is ended with the rest of the check's processes.

use std::io;
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use ouroboros_core::project::Service;
use ouroboros_core::text;
use ouroboros_toolchains::report::REPORTS_VARIABLE;
use ouroboros_toolchains::shell::quote;
use ouroboros_workspace::Env;

use crate::config::CheckoutConfig;
use crate::server::{NotServing, free_port, wait_for};

/// The hidden command of this program that calls [`start`] with its input, and prints the result.
pub const COMMAND: &str = "start-services";
/// The file among a check's reports that says why a service did not start. It is empty if all did.
pub(crate) const FAULT_FILE: &str = "service-fault";

/// Runs its first argument. Some databases refuse to run as root, which CI often is. In a
/// user namespace with no mapping, root is called `nobody` and has the same files as before.
const AS_ORDINARY_USER: &str = r#"
    [ "$EUID" = 0 ] && unshare --user true 2>/dev/null && exec unshare --user bash -c "$0"
    exec bash -c "$0""#;

/// The bash that starts `services` and exports their variables.
pub(crate) fn script(config: &CheckoutConfig, services: &[Service]) -> String {
    let services = quote(&serde_json::json!(services).to_string());
    let program = quote(&config.own_program.to_string_lossy());
    let fault = format!(r#""${REPORTS_VARIABLE}/{FAULT_FILE}""#);
    format!(
        "__services=$(printf %s {services} | {program} {COMMAND} 2>{fault}) || exit\n\
         eval \"$__services\"\n"
    )
}

/// Starts each service in turn, and returns bash that exports their variables. The inner error
/// names the one that did not start, and says how.
pub fn start(services: &[Service]) -> io::Result<Result<String, String>> {
    let mut env = Env::new();
    for service in services {
        let folder = tempfile::Builder::new().prefix("service-").tempdir()?.keep();
        if let Err(how) = start_one(service, &folder, &mut env)? {
            let log = fs_err::read(folder.join("log")).unwrap_or_default();
            let said = text::last_words(&text::decode_lossily(&log));
            let said = if said.is_empty() { said } else { format!(": {said}") };
            return Ok(Err(format!("the service `{}` {how}{said}", service.name)));
        }
    }
    let exports = env.iter().map(|(name, value)| format!("export {name}={}", quote(value)));
    Ok(Ok(exports.collect::<Vec<_>>().join("\n")))
}

/// Adds its variables to `env`, which later services get too.
fn start_one(service: &Service, folder: &Path, env: &mut Env) -> io::Result<Result<(), String>> {
    let port = service.port.map_or_else(free_port, Ok)?;
    let is_open = || TcpStream::connect(("localhost", port)).is_ok();
    // Where checks share this machine's ports, that could be the user's own database.
    if is_open() {
        return Ok(Err(format!("cannot have port {port}, on which something listens already")));
    }
    let port_text = port.to_string();
    for (name, value) in &service.env {
        let value = value.replace("${PORT}", &port_text).replace("$PORT", &port_text);
        env.insert(name.clone(), value);
    }

    let data = folder.join("data");
    fs_err::create_dir(&data)?;
    let log = fs_err::File::create(folder.join("log"))?.into_file();
    let spawn = |arguments: &[&str]| {
        let mut bash = Command::new("bash");
        bash.arg("-c").args(arguments).envs(&*env).env("PORT", &port_text).env("DATA", &data);
        bash.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()
    };
    let mut server = spawn(&[AS_ORDINARY_USER, &service.start])?;

    // A probe is never waited for, since it may hang on a server that does not answer.
    let mut probe = None;
    let is_ready = || {
        let Some(ready) = &service.ready else { return Ok(is_open()) };
        let running = match &mut probe {
            Some(running) => running,
            none => none.insert(spawn(&[ready])?),
        };
        let Some(status) = running.try_wait()? else { return Ok(false) };
        probe = None;
        Ok(status.success())
    };
    let seconds = service.timeout_seconds;
    let waited = wait_for(&mut server, Duration::from_secs(seconds), is_ready)?;
    Ok(waited.map_err(|fault| match fault {
        NotServing::Ended(status) => format!("ended before it was ready ({status})"),
        NotServing::TimedOut => format!("was not ready after {seconds} s"),
    }))
}
