//! macOS: a profile for `sandbox-exec`, in which the last matching rule wins.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::SandboxPolicy;
use crate::process::probe_succeeds;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

pub(super) fn works() -> bool {
    let probe = wrapper(&SandboxPolicy::default(), Path::new("/dev"));
    probe_succeeds(Command::new(PROGRAM).args(&probe[1..]).arg("/usr/bin/true"))
}

pub(super) fn wrapper(policy: &SandboxPolicy, temp: &Path) -> Vec<OsString> {
    let mut rules = Vec::new();
    rules.extend(
        policy.hidden.iter().map(|path| ("deny file-read-data file-write*", path.as_path())),
    );
    rules.extend(policy.writes(temp).map(|path| ("allow file-read-data file-write*", path)));
    for path in policy.reads() {
        rules.extend([("allow file-read-data", path), ("deny file-write*", path)]);
    }
    rules.sort_by_key(|(_, path)| path.components().count());

    let mut profile = vec![
        r#"(version 1) (allow default) (deny file-write*) (allow file-write* (subpath "/dev"))"#
            .to_owned(),
    ];
    let mut line = vec![PROGRAM.into()];
    for (n, (rule, path)) in rules.into_iter().enumerate() {
        // As parameters, paths need no quoting.
        profile.push(format!(r#"({rule} (subpath (param "P{n}")))"#));
        let mut parameter = OsString::from(format!("-DP{n}="));
        parameter.push(path);
        line.push(parameter);
    }
    if !policy.network {
        profile.push(
            r#"(deny network-outbound) (allow network-outbound (remote ip "localhost:*"))"#.into(),
        );
    }
    line.extend(["-p".into(), profile.join("\n").into(), "--".into()]);
    line
}
