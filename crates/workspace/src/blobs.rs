//! One git process that reads blob after blob. With a process for each, a change to thousands of
//! files would hold up the engine for minutes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout};

use crate::{Repository, Result};

#[derive(Debug)]
pub(crate) struct BlobReader {
    git: Child,
    /// Git ends when this closes, so it does however we end.
    questions: Option<ChildStdin>,
    answers: Option<BufReader<ChildStdout>>,
}

impl BlobReader {
    pub(crate) fn start(repository: &Repository) -> Result<Self> {
        let mut git = repository.git("cat-file --batch").converse()?;
        Ok(Self {
            questions: git.stdin.take(),
            answers: git.stdout.take().map(BufReader::new),
            git,
        })
    }

    /// After an error it is of no more use.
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
        (self.questions, self.answers) = (None, None);
        let _ = self.git.wait();
    }
}
