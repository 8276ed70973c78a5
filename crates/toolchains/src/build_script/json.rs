//! Takes apart a JSON manifest, which may have comments.

use ouroboros_core::regex;
use serde_json::Value;

use crate::manifest;
use crate::material::{ChangedFile, MaterialKind, SharedFile};

/// Reads JSON that may have comments and trailing commas. What does not parse is null.
pub(crate) fn parse(text: &str) -> Value {
    let plain = regex!(r#"("(?:[^"\\]|\\.)*")|//.*|/\*(?s:.*?)\*/"#).replace_all(text, "$1");
    let plain = regex!(r#"("(?:[^"\\]|\\.)*")|,(\s*[\]}])"#).replace_all(&plain, "$1$2");
    manifest::parse(&plain).unwrap_or_default()
}

/// Takes apart a manifest whose test material is at `pointers`.
pub(crate) fn split(change: &ChangedFile, pointers: &[impl AsRef<str>]) -> SharedFile {
    let combine = |code: &str, material: &str| {
        let (original, material) = (parse(code), parse(material));
        let mut combined = original.clone();
        for pointer in pointers {
            manifest::copy_part(&material, &mut combined, pointer.as_ref());
        }
        if combined == original { code.to_owned() } else { format!("{combined:#}\n") }
    };

    let (old, new) = (change.old_text(), change.new_text());
    let new_code_old_material = combine(new, old);
    SharedFile {
        kind: MaterialKind::RunnerConfiguration,
        only_adds: manifest::is_contained(&parse(&new_code_old_material), &parse(new)),
        new_code_old_material,
        old_code_new_material: combine(old, new),
    }
}
