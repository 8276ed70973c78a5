//! One git process that reads blob after blob. With a process for each, a change to thousands of
//! files would hold up the engine for minutes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout};

use ouroboros_core::log::OrLog;

use crate::{Repository, Result};

#[derive(Debug)]
pub(crate) struct BlobReader {
    git: Child,
    /// Git ends when this closes, so it cannot outlive us even if we are killed.
    questions: Option<ChildStdin>,
    answers: Option<BufReader<ChildStdout>>,
}

impl BlobReader {
    pub(crate) fn start(repository: &Repository) -> Result<Self> {
        let mut git = repository.git("cat-file --batch").spawn_with_pipes()?;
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
        let mut header = String::new();
        answers.read_line(&mut header)?;
        let size = header.trim_end().split_once(" blob ").and_then(|(_, size)| size.parse().ok());
        let mut content = vec![0; size.ok_or(io::ErrorKind::NotFound)?];
        answers.read_exact(&mut content)?;
        answers.skip_until(b'\n')?;
        Ok(content)
    }
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        self.questions = None;
        self.answers = None;
        self.git.wait().or_log("the end of `git cat-file` could not be awaited");
    }
}
