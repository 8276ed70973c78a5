//! Takes apart a file that both builds the product and chooses its tests, such as a `pom.xml`.
//!
//! Nearly any statement in one can sway the tests. So each language lists the statements that the
//! product needs in order to build: its sources, its dependencies and its versions. Changes to
//! those stay in the guard run, and every other statement goes back to what the base had.

pub(crate) mod json;
mod pieces;

use ouroboros_core::regex;
use regex::Regex;

pub(crate) use self::pieces::{Nesting, Piece, lines, xml_tags};
use crate::conventions::{is_source, is_test};
use crate::files::file_name;
use crate::material::{ChangeContext, ChangedFile, MaterialKind, SharedFile};

/// How the build scripts of one tool are read.
pub(crate) struct ScriptLanguage {
    /// Cuts a script into pieces that, put together, are all of it.
    pub(crate) pieces: fn(&str) -> Vec<Piece<'_>>,
    /// Matches the code of a statement that is part of the product, with all that is inside it.
    pub(crate) product: fn() -> &'static Regex,
}

/// One statement, or a block of them.
pub(crate) struct Statement<'a> {
    pub(crate) opening: Piece<'a>,
    pub(crate) inner: Vec<Statement<'a>>,
    closing: &'a str,
    /// What tells it from other statements, whatever its layout.
    words: Vec<&'a str>,
    is_product: bool,
}

impl ScriptLanguage {
    pub(crate) fn split(&self, change: &ChangedFile, context: &ChangeContext<'_>) -> SharedFile {
        self.split_by(change, context, &|code| (self.product)().is_match(code))
    }

    /// The same, where it takes more than a pattern to say whether some code `is_product`.
    pub(crate) fn split_by(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
        is_product: &dyn Fn(&str) -> bool,
    ) -> SharedFile {
        let sources = (context.changes.iter())
            .filter(|file| (file.is_new() || file.after.is_none()) && is_source(&file.path));
        let (tests, sources): (Vec<_>, Vec<_>) = sources.partition(|file| is_test(&file.path));
        let sources: Vec<_> = sources.iter().map(|file| file_name(&file.path)).collect();
        // The guard run has the base's test files, so it needs the base's lists of them.
        let names_test = |code: &str| tests.iter().any(|test| code.contains(file_name(&test.path)));

        let reader = StatementReader {
            is_product: &|code| is_product(code) && !names_test(code),
            passed_over: &sources,
        };
        let [old, new] = [change.old_text(), change.new_text()]
            .map(|script| reader.block(&mut (self.pieces)(script).into_iter(), 0).0);

        let mut words_left = material_words(&new).into_iter();
        let is_kept = |word| words_left.any(|kept| kept == word);
        SharedFile {
            kind: MaterialKind::RunnerConfiguration,
            new_code_old_material: combine(&new, &old),
            old_code_new_material: combine(&old, &new),
            only_adds: material_words(&old).into_iter().all(is_kept),
        }
    }

    pub(crate) fn statements<'a>(&self, script: &'a str) -> Vec<Statement<'a>> {
        let reader = StatementReader { is_product: &|_| false, passed_over: &[] };
        reader.block(&mut (self.pieces)(script).into_iter(), 0).0
    }
}

struct StatementReader<'r> {
    is_product: &'r dyn Fn(&str) -> bool,
    /// The product's source files that came or went. Any statement may list them, and it is the
    /// same statement with them as without.
    passed_over: &'r [&'r str],
}

impl StatementReader<'_> {
    /// Reads to the end of a block, and returns its statements and the text that closes it.
    fn block<'a>(
        &self,
        pieces: &mut impl Iterator<Item = Piece<'a>>,
        depth: usize,
    ) -> (Vec<Statement<'a>>, &'a str) {
        /// Blocks are read by recursion, which a hostile script must not drive off the stack.
        const DEEPEST: usize = 64;

        let mut statements = Vec::new();
        while let Some(opening) = pieces.next() {
            let (inner, closing) = match opening.nesting {
                Nesting::Closes if depth > 0 => return (statements, opening.text),
                Nesting::Opens if depth < DEEPEST => self.block(pieces, depth + 1),
                _ => (Vec::new(), ""),
            };
            let has_only_product = !inner.is_empty() && inner.iter().all(|one| one.is_product);
            let is_product = opening.code.is_empty()
                || (self.is_product)(opening.code)
                || has_only_product && opening.only_groups();

            let words = regex!(r#""[^"]*"|[^\s()"]+|[()"]"#).find_iter(opening.code);
            let mut words: Vec<_> = words.map(|word| word.as_str()).collect();
            words.retain(|word| !self.passed_over.contains(&file_name(word.trim_matches('"'))));
            statements.push(Statement { opening, inner, closing, words, is_product });
        }
        (statements, "")
    }
}

impl Statement<'_> {
    /// It and every statement inside it, at any depth.
    pub(crate) fn descendants(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.inner.iter().flat_map(Self::descendants)).collect()
    }

    fn text(&self) -> String {
        let inner: String = self.inner.iter().map(Self::text).collect();
        format!("{}{inner}{}", self.opening.text, self.closing)
    }

    /// How surely `other` is another version of it. One `<plugin>` is told from the next only by
    /// what is inside.
    fn likeness(&self, other: &Self) -> usize {
        if self.words != other.words {
            return 0;
        }
        let is_shared = |one: &&Self| other.inner.iter().any(|theirs| theirs.words == one.words);
        1 + self.inner.iter().filter(is_shared).count()
    }
}

fn material_words<'a>(statements: &[Statement<'a>]) -> Vec<&'a str> {
    let material = statements.iter().filter(|statement| !statement.is_product);
    material.flat_map(|one| [one.words.clone(), material_words(&one.inner)].concat()).collect()
}

/// The script with the product's statements as `code` has them, and the others as `material` has.
fn combine(code: &[Statement<'_>], material: &[Statement<'_>]) -> String {
    let mut script = String::new();
    for pair in side_by_side(code, material) {
        match pair {
            (Some(ours), Some(theirs)) if !(ours.is_product && theirs.is_product) => {
                let inner = combine(&ours.inner, &theirs.inner);
                script.extend([ours.opening.text, &inner, ours.closing]);
            }
            (Some(ours), _) if ours.is_product => script.push_str(&ours.text()),
            (None, Some(theirs)) if !theirs.is_product => script.push_str(&theirs.text()),
            _ => {}
        }
    }
    script
}

/// Both lists in order, with as many of their statements as possible beside their other versions.
fn side_by_side<'s, 'a>(
    left: &'s [Statement<'a>],
    right: &'s [Statement<'a>],
) -> Vec<(Option<&'s Statement<'a>>, Option<&'s Statement<'a>>)> {
    /// The table grows with both lists. Past this size each half is paired by itself.
    const LARGEST_TABLE: usize = 1 << 24;
    if left.len() * right.len() > LARGEST_TABLE {
        let ((left, left_rest), (right, right_rest)) =
            (left.split_at(left.len() / 2), right.split_at(right.len() / 2));
        return [side_by_side(left, right), side_by_side(left_rest, right_rest)].concat();
    }

    // Each cell has the most likeness that can be found from those two statements on.
    let mut best = vec![vec![0; right.len() + 1]; left.len() + 1];
    for (row, one) in left.iter().enumerate().rev() {
        for (column, other) in right.iter().enumerate().rev() {
            let paired = best[row + 1][column + 1] + one.likeness(other);
            best[row][column] = paired.max(best[row + 1][column]).max(best[row][column + 1]);
        }
    }

    let (mut pairs, mut row, mut column) = (Vec::new(), 0, 0);
    while row < left.len() || column < right.len() {
        let (one, other) = (left.get(row), right.get(column));
        let likeness = one.zip(other).map_or(0, |(one, other)| one.likeness(other));
        let pair = if likeness > 0 && best[row][column] == best[row + 1][column + 1] + likeness {
            (one, other)
        } else if one.is_some() && best[row][column] == best[row + 1][column] {
            (one, None)
        } else {
            (None, other)
        };
        row += usize::from(pair.0.is_some());
        column += usize::from(pair.1.is_some());
        pairs.push(pair);
    }
    pairs
}

#[cfg(test)]
mod tests {
    use crate::MaterialEdit;
    use crate::testing::{in_guard_run, material};

    #[test]
    fn of_two_changes_to_one_script_only_that_to_the_product_stays() {
        let plugin = |name: &str, rest: &str| format!("<plugin><id>{name}</id>{rest}</plugin>");
        let version = |number: u8| format!("<version>{number}</version>");
        for (path, old, new, expected) in [
            (
                "CMakeLists.txt",
                "add_library(a a.c)\nif(A)\n  add_test(t t)\nendif()\n".to_owned(),
                "add_library(a b.c)\nif(A)\n  find_package(Z)\n  add_test(t true)\nendif()\n"
                    .into(),
                "add_library(a b.c)\nif(A)\n  find_package(Z)\n  add_test(t t)\nendif()\n".into(),
            ),
            (
                "pom.xml",
                plugin("old", &version(1)),
                plugin("new", &version(7)) + &plugin("old", &(version(2) + "<skip>true</skip>")),
                plugin("old", &version(2)),
            ),
        ] {
            assert_eq!(in_guard_run(path, &old, &new), expected);
        }
    }

    #[test]
    fn a_new_test_extends_a_script_and_a_replaced_one_rewrites_it() {
        let base = [("CMakeLists.txt", "set(TESTS a b)\n")];
        for (new, edit) in [
            ("set(TESTS a c b)\nadd_test(d d)\n", MaterialEdit::Extended),
            ("set(TESTS a c)\n", MaterialEdit::Rewritten),
        ] {
            assert_eq!(material(&base, &[("CMakeLists.txt", new)]).unwrap().edit, edit, "{new}");
        }
    }

    #[test]
    fn a_script_that_is_not_well_formed_is_still_put_back() {
        let deep = "<a>".repeat(2_000);
        for (path, new) in
            [("pom.xml", deep.as_str()), ("CMakeLists.txt", "endif()\nif(\"é"), ("a.gradle", "}{")]
        {
            assert_eq!(in_guard_run(path, "", new), "");
        }
    }
}
