//! Names the ignored file that a failure points to. It is never copied unasked: it may be a secret.

use ouroboros_core::log::OrLog;
use ouroboros_core::regex;
use ouroboros_toolchains::environment::UsersFiles;
use ouroboros_toolchains::shell::quote;
use ouroboros_toolchains::{file_name, is_generated_folder, is_source, is_tool_leftover};
use ouroboros_workspace::in_background;

use crate::config::CheckoutConfig;

/// How the user can give a check the ignored file that its `output` points to, if there is one.
/// `lent` are the paths that its checkout has already.
pub(crate) async fn advice(
    config: &CheckoutConfig,
    lent: &[String],
    output: &str,
) -> Option<String> {
    let repository = config.repository.clone();
    let list = || async {
        let listed = in_background(move || repository.ignored_paths()).await;
        listed.or_log("the user's ignored files could not be listed").unwrap_or_default()
    };
    let ignored = config.found.ignored_paths.get_or_init(list).await;

    let lacking = ignored.iter().filter(|path| !lent.contains(&config.repository_path(path)));
    let path = pointed_to(lacking.map(String::as_str), output, config)?;
    let allowed = config.allowances.files.iter().map(String::as_str).chain([path]);
    let allowed = allowed.collect::<Vec<_>>().join(",");
    let is_plain = regex!(r"^[\w.,/-]+$").is_match(&allowed);
    Some(format!(
        "it points to the ignored `{path}`, which checks get only after `ouroboros config set \
         checks.files {}`",
        if is_plain { allowed } else { quote(&allowed) }
    ))
}

fn pointed_to<'p>(
    ignored: impl Iterator<Item = &'p str>,
    output: &str,
    users_files: &dyn UsersFiles,
) -> Option<&'p str> {
    let misses_something = regex!(concat!(
        r"(?i)no such file|ENOENT|not found|not ?exist|(?:not|n't) (?:find|load|import|open|read)",
        r"|no module named|KeyError|missing|not (?:set|defined)|required",
    ));
    let complaints = output.lines().filter(|line| misses_something.is_match(line));
    let words = complaints.flat_map(|line| regex!(r"[\w./-]+").find_iter(line));
    let words: Vec<_> = words.map(|word| word.as_str().trim_end_matches('.')).collect();

    let is_pointed_to = |path: &&str| {
        let name = file_name(path);
        // A module is imported without its extension.
        let module = name.rsplit_once('.').map(|(stem, _)| stem).filter(|_| is_source(name));
        let is_named = words.iter().any(|word| {
            let is_path = word.contains('/') || name.contains('.');
            is_path && word.split('/').any(|part| part == name)
                || word.rsplit(['.', '/']).next() == module
        });
        is_named || name.starts_with(".env") && sets_any(&words, users_files.text(path))
    };
    let paths = ignored.map(|path| path.trim_end_matches('/'));
    paths
        .filter(|path| !is_generated_folder(file_name(path)) && !is_tool_leftover(path))
        .find(is_pointed_to)
}

/// Whether a file of variables sets one of `names`.
fn sets_any(names: &[&str], variables: Option<String>) -> bool {
    let variables = variables.unwrap_or_default();
    let mut set = regex!(r"(?m)^(?:export )?([A-Z]\w+)=").captures_iter(&variables);
    set.any(|found| names.contains(&&found[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    struct EnvFile;

    impl UsersFiles for EnvFile {
        fn has_folder(&self, _: &str) -> bool {
            false
        }

        fn text(&self, _: &str) -> Option<String> {
            Some("export DATABASE_URL=secret\n".into())
        }
    }

    #[test]
    fn a_file_is_named_only_by_a_line_that_misses_it() {
        let ignored = [".env", "app/local.py", "data/", "node_modules/", "run.log"];
        for (output, expected) in [
            ("FileNotFoundError: No such file or directory: '/p/.env'", Some(".env")),
            ("KeyError: 'DATABASE_URL'", Some(".env")),
            ("No module named 'app.local'", Some("app/local.py")),
            ("Cannot find module './local'", Some("app/local.py")),
            ("ENOENT: open 'data/big.csv'", Some("data")),
            ("reading .env\nKeyError: 'other'", None),
            ("the data is missing", None),
            ("Cannot find module '/p/node_modules/a/run.log'", None),
        ] {
            assert_eq!(pointed_to(ignored.into_iter(), output, &EnvFile), expected, "{output}");
        }
    }
}
