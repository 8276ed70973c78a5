//! Reads the user's files, within limits.

use std::path::Path;

use ouroboros_core::document::{Node, Problem};
use ouroboros_core::{regex, text};

use super::MAX_BYTES;

/// Reads `limit` bytes and one more at most, so that the caller can tell that there were too many.
fn read_bounded(path: &Path, limit: u64) -> Result<Vec<u8>, Problem> {
    use std::io::Read;
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    read.map_err(|error| {
        Problem::new(format!("{} cannot be read: {error}", path.display()), "Check the path.")
    })?;
    Ok(bytes)
}

pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String, Problem> {
    let bytes = read_bounded(path, limit)?;
    if bytes.len() as u64 > limit {
        return Err(Problem::new(
            format!("{} is larger than {limit} bytes", path.display()),
            "Is it the right file?",
        ));
    }
    text::decode(&bytes).map_err(|problem| problem.in_file(path.display()))
}

/// Parses a YAML file, if there is one.
pub(super) fn document(path: &Path) -> Result<Option<Node>, Problem> {
    let parse = || {
        Node::parse(&read_text(path, MAX_BYTES)?).map_err(|problem| problem.in_file(path.display()))
    };
    path.exists().then(parse).transpose()
}

/// The variables in the state folder's own `.env`. Nothing in a value is expanded, and a
/// template's placeholder, such as `YOUR_API_KEY`, counts as unset.
pub(super) fn saved_variables(path: &Path) -> Result<Vec<(String, String)>, Problem> {
    let source = path.exists().then(|| read_text(path, MAX_BYTES)).transpose()?.unwrap_or_default();
    let line = regex!(
        r#"(?m)^[ \t]*(?:export )?(\w+)[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|(.*?))(?:[ \t]+#.*|[ \t]*)$"#
    );
    let pairs = line.captures_iter(&source).map(|found| found.extract().1);
    let set = pairs.filter(|[_, value]| !value.is_empty() && !value.starts_with("YOUR_"));
    Ok(set.map(|[name, value]| (name.into(), value.into())).collect())
}
