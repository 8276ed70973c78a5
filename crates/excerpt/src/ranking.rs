//! Orders the passages of the best files by what each is worth for the bytes that it takes.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::bm25::{normalize, rarity, ratio, strength};
use crate::index::Role;
use crate::passage::{Passage, SourceFile};
use crate::terms::{Term, TermReader, identifiers};
use crate::topic::Topic;

const USUAL_PASSAGE_BYTES: usize = 700;
const PASSAGE_LENGTH_EFFECT: f32 = 0.5;
/// What a term in a definition's name adds, where mentions in its text add less than 1.
const NAME_STRENGTH: f32 = 0.7;
/// The same for the name of the class or module that holds it.
const OUTER_NAME_STRENGTH: f32 = 0.3;
/// How far a term's rarity among these passages counts, as against that among all files.
const LOCAL_RARITY_SHARE: f32 = 0.5;

/// How many of the best passages pass a share of their score along calls and uses.
const MOST_HOP_SOURCES: usize = 8;
const SHARE_FOR_USED: f32 = 0.25;
const SHARE_FOR_USERS: f32 = 0.25;
/// Related code tends to stand together.
const SHARE_FOR_NEIGHBOURS: f32 = 0.15;
/// What any passage of a matching file has, where the best match of terms has 1.
const SCORE_FOR_THE_FILE: f32 = 0.1;
/// What is called may lie in a file that has no word of the topic.
const LEAST_FILE_SCORE_AFTER_A_HOP: f32 = 0.5;
/// A passage's score is divided by this power of its size.
const SIZE_POWER: f32 = 0.1;

/// A line that the topic cites outweighs any match of terms.
const CITED_LINE_SCORE: f32 = 10.0;
const LINES_AROUND_A_CITED_LINE: usize = 3;

pub(crate) struct RankedPassage<'a> {
    /// The position of `file` among the files that were ranked.
    pub(crate) position: usize,
    pub(crate) file: &'a SourceFile<'a>,
    pub(crate) passage: &'a Passage,
    pub(crate) role: Role,
    pub(crate) score: f32,
}

/// The passages that have anything to do with `topic`, the best first.
pub(crate) fn rank<'a>(files: &'a [SourceFile<'a>], topic: &Topic) -> Vec<RankedPassage<'a>> {
    let mut passages = Vec::new();
    for (position, file) in files.iter().enumerate() {
        for passage in &file.passages {
            let role = file.role_of(passage);
            passages.push(RankedPassage { position, file, passage, role, score: 0.0 });
        }
    }
    let scores = match_terms(&passages, topic);
    for (passage, score) in passages.iter_mut().zip(scores) {
        passage.score = score;
    }

    let passed_on = scores_passed_on(&passages);
    for (passage, passed_on) in passages.iter_mut().zip(passed_on) {
        let file_score = passage.file.ranked.score;
        let relevance = (passage.score + SCORE_FOR_THE_FILE) * file_score
            + passed_on * file_score.max(LEAST_FILE_SCORE_AFTER_A_HOP);
        let size = passage.relative_size().powf(SIZE_POWER);
        passage.score = relevance / size + CITED_LINE_SCORE * passage.nearness_to_cited_line(topic);
    }
    passages.retain(|passage| passage.score > 0.0);
    passages.sort_by(|one, other| other.score.total_cmp(&one.score));
    passages
}

/// The BM25F score of each passage, where the best has 1.
fn match_terms(passages: &[RankedPassage<'_>], topic: &Topic) -> Vec<f32> {
    let mut reader = TermReader::new();
    let positions: FxHashMap<_, _> =
        topic.terms.iter().enumerate().map(|(at, sought)| (sought.term, at)).collect();
    let matches: Vec<_> =
        passages.iter().map(|passage| passage.strengths(&positions, &mut reader)).collect();

    let mut holders = vec![0; topic.terms.len()];
    for (term, _) in matches.iter().flatten() {
        holders[*term] += 1;
    }
    let worth = |(term, strength): &(usize, f32)| {
        let (sought, local_rarity) = (&topic.terms[*term], rarity(holders[*term], passages.len()));
        let rarity = LOCAL_RARITY_SHARE * local_rarity + (1.0 - LOCAL_RARITY_SHARE) * sought.rarity;
        sought.weight * rarity * strength
    };
    let mut scores: Vec<f32> = matches.iter().map(|found| found.iter().map(worth).sum()).collect();
    normalize(&mut scores);
    scores
}

/// What each passage gains from its neighbours, and from the best passages that it uses or that
/// use it. A name stands for all that bear it, so a share is divided among those.
fn scores_passed_on(passages: &[RankedPassage<'_>]) -> Vec<f32> {
    let mut best: Vec<_> = passages.iter().filter(|passage| passage.role != Role::Other).collect();
    best.sort_by(|one, other| other.score.total_cmp(&one.score));
    best.truncate(MOST_HOP_SOURCES);

    let best_names: FxHashSet<_> = best.iter().filter_map(|passage| passage.name()).collect();
    let mut definers = FxHashMap::<&str, Vec<usize>>::default();
    let mut users = FxHashMap::<&str, Vec<usize>>::default();
    for (position, passage) in passages.iter().enumerate() {
        if let Some(name) = passage.name() {
            definers.entry(name).or_default().push(position);
        }
        for name in passage.used_names(|name| best_names.contains(name)) {
            users.entry(name).or_default().push(position);
        }
    }

    let mut gains = vec![0.0_f32; passages.len()];
    for source in best {
        let used = source.used_names(|_| true).into_iter().filter_map(|name| definers.get(name));
        let users = source.name().and_then(|name| users.get(name));
        let used = used.map(|definers| (definers, SHARE_FOR_USED));
        for (heirs, share) in used.chain(users.map(|users| (users, SHARE_FOR_USERS))) {
            let gain = source.score * share * ratio(1, heirs.len()).sqrt();
            for heir in heirs {
                gains[*heir] = gains[*heir].max(gain);
            }
        }
    }
    for (position, [one, next]) in passages.array_windows().enumerate() {
        if one.position == next.position {
            gains[position] += next.score * SHARE_FOR_NEIGHBOURS;
            gains[position + 1] += one.score * SHARE_FOR_NEIGHBOURS;
        }
    }
    gains
}

impl<'a> RankedPassage<'a> {
    fn lines(&self) -> &'a [&'a str] {
        &self.file.lines[self.passage.lines.clone()]
    }

    fn name(&self) -> Option<&'a str> {
        self.file.definitions_around(self.passage).next().map(|definition| definition.name.as_str())
    }

    fn used_names(&self, is_wanted: impl Fn(&str) -> bool) -> FxHashSet<&'a str> {
        let own_name = self.name();
        let names = self.lines().iter().flat_map(|line| identifiers(line));
        names.filter(|name| is_wanted(name) && Some(*name) != own_name).collect()
    }

    fn relative_size(&self) -> f32 {
        ratio(self.file.bytes(&self.passage.lines), USUAL_PASSAGE_BYTES)
    }

    /// Each sought term that it has, by its position in the topic, and how strongly it has it.
    fn strengths(
        &self,
        sought: &FxHashMap<Term, usize>,
        reader: &mut TermReader,
    ) -> Vec<(usize, f32)> {
        // Each term has its mentions in the text, and the strength of the best name that has it.
        let mut found = BTreeMap::<usize, (f32, f32)>::new();
        let mut record = |term, mentions: f32, in_name: f32| {
            if let Some(position) = sought.get(&term) {
                let known = found.entry(*position).or_default();
                *known = (known.0 + mentions, known.1.max(in_name));
            }
        };
        for line in self.lines() {
            reader.read(line, |term| record(term, 1.0, 0.0));
        }
        for (depth, definition) in self.file.definitions_around(self.passage).enumerate() {
            let in_name = if depth == 0 { NAME_STRENGTH } else { OUTER_NAME_STRENGTH };
            record(Term::definition_of(&definition.name), 0.0, in_name);
            reader.read(&definition.name, |term| record(term, 0.0, in_name));
        }

        let size = self.relative_size();
        let strengths = found.into_iter().map(|(position, (mentions, in_name))| {
            (position, strength(mentions, size, PASSAGE_LENGTH_EFFECT) + in_name)
        });
        strengths.collect()
    }

    /// It is 1 if the topic cites one of its lines, and a half for a line just outside a block of
    /// the same definition.
    fn nearness_to_cited_line(&self, topic: &Topic) -> f32 {
        let cited = topic.named_files.get(self.file.path()).map_or(&[][..], Vec::as_slice);
        let lines = &self.passage.lines;
        let around = lines.start.saturating_sub(LINES_AROUND_A_CITED_LINE)
            ..lines.end + LINES_AROUND_A_CITED_LINE;
        let definition = self.file.definitions_around(self.passage).next();
        let is_within = |line| definition.is_none_or(|definition| definition.lines.contains(line));
        if cited.iter().any(|line| lines.contains(line)) {
            1.0
        } else if cited.iter().any(|line| around.contains(line) && is_within(line)) {
            0.5
        } else {
            0.0
        }
    }
}
