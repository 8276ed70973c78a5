//! `.ouroboros/mechanical.toml`, in which a project says for itself how it is checked.

use std::collections::BTreeMap;
use std::ops::Range;

use ouroboros_core::document::{Problem, pasted};
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::project::{Project, ProjectCheck, Service};
use ouroboros_core::{regex, shell, text};
use serde::Deserialize;
use toml_edit::{Array, Document, DocumentMut, InlineTable, Item, Key, Table, value};

pub const OVERRIDES: &str = ".ouroboros/mechanical.toml";
const KEYS: [&str; 9] = [
    "lint",
    "build",
    "test",
    "static",
    "coverage",
    "timeout",
    "coverage_threshold",
    "setup",
    "services",
];
const MOST_BYTES: usize = 1_000_000;
const SERVICE_TIMEOUT_SECONDS: u64 = 30;

/// One table under `[services]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ServiceTable {
    start: String,
    port: Option<std::num::NonZeroU16>,
    ready: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    timeout: Option<std::num::NonZeroU64>,
}

/// Changes `project` as an overrides file with these `bytes` says.
pub(crate) fn apply(bytes: &[u8], project: &mut Project) -> Result<(), Problem> {
    if bytes.len() > MOST_BYTES {
        let hint = "Put long commands in a script.";
        return Err(Problem::new("it is larger than 1,000,000 bytes", hint));
    }
    apply_source(&text::decode(bytes)?, project)?;
    project.checks.sort_by_key(|check| check.kind);
    Ok(())
}

/// A project in the form of the overrides file.
pub fn to_toml(project: &Project) -> String {
    let mut document = DocumentMut::new();
    if let Some(setup) = &project.setup {
        document["setup"] = value(setup);
    }
    for kind in CheckKind::ALL {
        let checks = project.checks.iter().filter(|check| check.kind == kind);
        let commands: Vec<_> = checks.map(|check| check.command.as_str()).collect();
        match commands[..] {
            [] if project.turned_off.contains(&kind) => document[kind.name()] = value(""),
            [] => {}
            [command] => document[kind.name()] = value(command),
            _ => document[kind.name()] = value(Array::from_iter(commands)),
        }
    }

    let usual = Project::default();
    if project.timeout_seconds != usual.timeout_seconds {
        document["timeout"] = value(project.timeout_seconds.cast_signed());
    }
    if project.coverage_threshold.total_cmp(&usual.coverage_threshold).is_ne() {
        document["coverage_threshold"] = value(project.coverage_threshold);
    }

    let mut services = Table::new();
    services.set_implicit(true);
    for service in &project.services {
        services[&service.name] = Item::Table(service_to_toml(service));
    }
    document["services"] = Item::Table(services);
    document.to_string()
}

fn service_to_toml(service: &Service) -> Table {
    let mut table = Table::new();
    table["start"] = value(&service.start);
    if let Some(port) = service.port {
        table["port"] = value(i64::from(port));
    }
    if let Some(ready) = &service.ready {
        table["ready"] = value(ready);
    }
    if !service.env.is_empty() {
        table["env"] = value(InlineTable::from_iter(&service.env));
    }
    if service.timeout_seconds != SERVICE_TIMEOUT_SECONDS {
        table["timeout"] = value(service.timeout_seconds.cast_signed());
    }
    table
}

fn apply_source(source: &str, project: &mut Project) -> Result<(), Problem> {
    let document = Document::parse(source).map_err(|error| {
        let cause = format!("not valid TOML: {}", error.message().trim());
        let hint = pasted(source).unwrap_or("Write each check like `test = \"make test\"`.");
        Problem::at(line_number(source, error.span()), cause, hint)
    })?;

    for (key, item) in document.iter() {
        let line = line_number(source, document.key(key).and_then(Key::span));
        apply_key(key, item, line, project)?;
        if commands_of(project).any(shell::has_no_break_space) {
            let cause = format!("`{key}` has a command with no-break spaces (U+00A0)");
            return Err(Problem::at(line, cause, "Replace them with plain ones."));
        }
    }
    Ok(())
}

/// Those that the file has named.
fn commands_of(project: &Project) -> impl Iterator<Item = &str> {
    let checks = project.checks.iter().filter(|check| !check.detected).map(|check| &check.command);
    let services = project.services.iter().flat_map(|one| one.ready.iter().chain([&one.start]));
    checks.chain(&project.setup).chain(services).map(String::as_str)
}

/// An unknown key is passed over, unless it looks like a mistake that would lose a check.
fn apply_key(key: &str, item: &Item, line: usize, project: &mut Project) -> Result<(), Problem> {
    let must_be =
        |what: &str| Problem::at(line, format!("`{key}` must be {what}"), "Correct the value.");

    if let Some(kind) = CheckKind::ALL.into_iter().find(|kind| kind.name() == key) {
        let commands =
            commands(item).ok_or_else(|| must_be("a command in quotes, or a list of them"))?;
        project.checks.retain(|check| check.kind != kind);
        project.turned_off.extend(commands.is_empty().then_some(kind));
        project
            .checks
            .extend(commands.into_iter().map(|command| ProjectCheck::named(kind, command)));
    } else if key == "setup" {
        let command = item.as_str().ok_or_else(|| must_be("a command in quotes"))?.trim();
        project.setup = Some(command.to_owned()).filter(|command| !command.is_empty());
    } else if key == "services" {
        let tables =
            item.as_table_like().ok_or_else(|| must_be("tables like `[services.redis]`"))?;
        for (name, table) in tables.iter() {
            let found = service(name, table).map_err(|fault| {
                let hint = "A service has `start`, and may have `port`, `ready`, `env` and \
                            `timeout`. All other keys belong above the first service.";
                Problem::at(line, format!("the service `{name}` is not valid: {fault}"), hint)
            })?;
            project.services.push(found);
        }
    } else if key == "timeout" {
        project.timeout_seconds = seconds(item).ok_or_else(|| must_be("a number of seconds"))?;
    } else if key == "coverage_threshold" {
        project.coverage_threshold =
            fraction(item).ok_or_else(|| must_be("a number from 0 to 1"))?;
    } else if let Some(meant) = text::nearest(key, KEYS) {
        let cause = format!("`{key}` is not a key of this file");
        return Err(Problem::at(line, cause, format!("Did you mean `{meant}`?")));
    } else if KEYS.iter().any(|known| item.get(known).is_some()) {
        let cause = format!("the checks under `[{key}]` would be ignored");
        return Err(Problem::at(line, cause, "Write them with no section above them."));
    }
    Ok(())
}

/// One command or a list of them, without any that is empty.
fn commands(item: &Item) -> Option<Vec<&str>> {
    let commands = match item.as_array() {
        Some(list) => list.iter().map(|command| command.as_str()).collect::<Option<_>>()?,
        None => vec![item.as_str()?],
    };
    Some(commands.into_iter().map(str::trim).filter(|command| !command.is_empty()).collect())
}

fn service(name: &str, table: &Item) -> Result<Service, String> {
    let table = table.clone().into_table().map_err(|_| "it is no table")?;
    let ServiceTable { start, port, ready, env, timeout } =
        toml_edit::de::from_document(DocumentMut::from(table))
            .map_err(|error| error.message().to_owned())?;
    if let Some(bad) = env.keys().find(|name| !regex!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(name)) {
        return Err(format!("`{bad}` is no name of a variable"));
    }
    let timeout_seconds = timeout.map_or(SERVICE_TIMEOUT_SECONDS, Into::into);
    Ok(Service {
        name: name.into(),
        start,
        port: port.map(Into::into),
        ready,
        env,
        timeout_seconds,
    })
}

fn line_number(source: &str, span: Option<Range<usize>>) -> usize {
    let start = span.map_or(0, |span| span.start);
    source.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1
}

fn seconds(item: &Item) -> Option<u64> {
    u64::try_from(item.as_integer()?).ok().filter(|seconds| *seconds > 0)
}

fn fraction(item: &Item) -> Option<f64> {
    let number = match item.as_integer() {
        Some(whole) => f64::from(u8::try_from(whole).ok()?),
        None => item.as_float()?,
    };
    (0.0..=1.0).contains(&number).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project() -> Project {
        let check = |kind| ProjectCheck::named(kind, "found");
        let checks = vec![check(CheckKind::Lint), check(CheckKind::Build), check(CheckKind::Test)];
        Project { checks, ..Project::default() }
    }

    #[test]
    fn a_key_replaces_its_check_and_an_empty_one_removes_it() {
        let mut project = project();
        apply_source("lint = ''\ntest = 'mine'\ncoverage_threshold = 1", &mut project).unwrap();
        assert_eq!(
            to_toml(&project),
            "lint = \"\"\nbuild = \"found\"\ntest = \"mine\"\ncoverage_threshold = 1.0\n"
        );
    }

    #[test]
    fn what_is_written_reads_back_as_it_was() {
        let source = "setup = 'make deps'\ntest = ['cd a && x', 'cd b && y']\ntimeout = 9\n\
            [services.db]\nstart = 'serve'\nport = 5432\nready = 'ask'\ntimeout = 5\n\
            env.URL = 'db:$PORT'\n[services.cache]\nstart = 'other'";
        let [mut read, mut read_again] = [Project::default(), Project::default()];
        apply_source(source, &mut read).unwrap();
        apply_source(&to_toml(&read), &mut read_again).unwrap();
        assert_eq!(read_again, read);
        assert_eq!((read.checks.len(), &*read.services[0].env["URL"]), (2, "db:$PORT"));
    }

    #[test]
    fn faults_name_their_line() {
        for (source, words) in [
            ("\ntests = 'x'", "Did you mean `test`"),
            ("\ntest = make", "not valid TOML"),
            ("\ntest =\u{a0}'x'", "no-break spaces"),
            ("\ntest = 'make\u{a0}test'", "no-break spaces"),
            ("\n[services.db]\nstart = 'db\u{a0}up'", "no-break spaces"),
            ("\ncoverage_threshold = 70", "from 0 to 1"),
            ("\n[mechanical]\ntest = 'x'", "no section"),
            ("\ntest = ['a', 1]", "a list of them"),
            ("\nservices = 'redis'", "[services.redis]"),
            ("\n[services.db]\nport = 1", "missing field `start`"),
            ("\n[services.db]\nstart = 'x'\ntest = 'y'", "unknown field `test`"),
            ("\n[services.db]\nstart = 'x'\nenv = {'a;b' = 'c'}", "no name of a variable"),
        ] {
            let problem = apply_source(source, &mut project()).unwrap_err();
            assert!(problem.to_string().contains(words), "{problem}");
            assert_eq!(problem.line, Some(2), "{source}");
        }
    }
}
