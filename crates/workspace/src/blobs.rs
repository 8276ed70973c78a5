//! One git process that reads blob after blob. With a process for each, a change to thousands of
//! files would hold up the engine for minutes.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout};

use ouroboros_core::log::OrLog;

use crate::git::Git;
use crate::{Repository, Result, background};

#[derive(Debug)]
pub(crate) struct BlobReader {
    git: Child,
    /// Git ends when this closes, so it cannot outlive us even if we are killed.
    questions: Option<ChildStdin>,
    answers: Option<BufReader<ChildStdout>>,
}

impl BlobReader {
    pub(crate) fn start(repository: &Repository) -> Result<Self> {
        Self::start_with(|words| repository.git(words))
    }

    /// The same for whichever store of objects `git` makes commands for.
    pub(crate) fn start_with(git: impl FnOnce(&str) -> Git) -> Result<Self> {
        let mut git = git("cat-file --batch").spawn_with_pipes()?;
        Ok(Self {
            questions: git.stdin.take(),
            answers: git.stdout.take().map(BufReader::new),
            git,
        })
    }

    /// After an error the answers are out of step with the questions, so the reader must be
    /// dropped.
    pub(crate) fn read(&mut self, object: &str) -> io::Result<Vec<u8>> {
        let pipes = self.questions.as_mut().zip(self.answers.as_mut());
        let (questions, answers) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        questions.write_all(format!("{object}\n").as_bytes())?;
        read_answer(answers)
    }

    /// Gives `visit` each of `objects` with its position. All are asked for at once, so that git
    /// unpacks the next while we look at this one.
    pub(crate) fn read_each(
        mut self,
        objects: &[&str],
        mut visit: impl FnMut(usize, Vec<u8>),
    ) -> io::Result<()> {
        let pipes = self.questions.take().zip(self.answers.take());
        let (mut questions, answers) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        std::thread::scope(|scope| {
            // If git stops reading, the answer that is missing tells us.
            scope.spawn(move || questions.write_all(one_a_line(objects).as_bytes()));
            // Leaving early must close this pipe, which ends git and with it the writer.
            let mut answers = answers;
            for position in 0..objects.len() {
                background::fail_if_abandoned()?;
                visit(position, read_answer(&mut answers)?);
            }
            Ok(())
        })
    }
}

/// The size of each of `objects` that is a blob which the repository has.
pub(crate) fn sizes(repository: &Repository, objects: &[&str]) -> Result<Vec<Option<usize>>> {
    let git = repository.git("cat-file --batch-check --buffer");
    Ok(git.input(one_a_line(objects)).text()?.lines().map(size_in_header).collect())
}

fn one_a_line(objects: &[&str]) -> String {
    objects.iter().flat_map(|object| [object, "\n"]).collect()
}

fn read_answer(answers: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut header = String::new();
    answers.read_line(&mut header)?;
    let mut content = vec![0; size_in_header(&header).ok_or(io::ErrorKind::NotFound)?];
    answers.read_exact(&mut content)?;
    answers.skip_until(b'\n')?;
    Ok(content)
}

fn size_in_header(header: &str) -> Option<usize> {
    header.trim_end().split_once(" blob ")?.1.parse().ok()
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        self.questions = None;
        self.answers = None;
        self.git.wait().or_log("the end of `git cat-file` could not be awaited");
    }
}
