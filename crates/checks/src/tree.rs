//! Paths and manifests in a tree.

use ouroboros_workspace::TreeFiles;

use crate::Result;

/// A JSON or TOML manifest. One that does not parse is null here; its own tool will say why.
pub(crate) fn manifest(tree: &TreeFiles<'_>, path: &str) -> Result<serde_json::Value> {
    let text = tree.text(path)?;
    let parsed = serde_json::from_str(&text).ok().or_else(|| toml_edit::de::from_str(&text).ok());
    Ok(parsed.unwrap_or_default())
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}
