//! The two curves of Okapi BM25, which ranks both files and passages.

/// How soon more mentions of a term stop adding to a score.
const SATURATION: f32 = 1.2;

/// What a term is worth if `holders` of `documents` have it.
pub(crate) fn rarity(holders: usize, documents: usize) -> f32 {
    ratio(2 * documents + 2, 2 * holders + 1).ln()
}

/// How far `mentions` show that a document is about a term, from 0 to 1. `length_effect` says how
/// much of its `relative_length`, which is 1 for an average one, is held against it.
pub(crate) fn strength(mentions: f32, relative_length: f32, length_effect: f32) -> f32 {
    mentions / (mentions + SATURATION * (1.0 - length_effect + length_effect * relative_length))
}

#[expect(clippy::cast_precision_loss, reason = "a score needs only a few digits")]
pub(crate) fn ratio(part: usize, whole: usize) -> f32 {
    part as f32 / whole.max(1) as f32
}

/// Scales `scores` so that the best is 1, unless all are 0.
pub(crate) fn normalize(scores: &mut [f32]) {
    let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    for score in scores {
        *score /= best;
    }
}
