//! A run's diff, made ready for people to read.

use ouroboros_engine::Reader;
use serde_json::{Value, json};

/// Files past this much diff are only named.
const SHOWN_DIFF: usize = 2_000_000;

/// Gives `page` what `diff.html` shows.
pub(crate) fn add_to_page(reader: &Reader, id: &str, page: &mut Value) {
    match reader.patches(id, None) {
        Ok(mut patches) => {
            let mut shown = 0;
            for patch in &mut patches {
                shown += patch.text.len();
                if shown > SHOWN_DIFF {
                    patch.text = "Left out, to keep this page small".into();
                }
            }
            page["patches"] = json!(patches);
        }
        Err(error) => page["no_diff"] = error.to_string().into(),
    }
}
