//! One call of a tool, and what it can come to.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use ouroboros_core::document::Problem;
use ouroboros_core::event::{JobRequest, Options};
use ouroboros_core::limits::Limits;
use ouroboros_core::seed::{MAX_BYTES, Seed};
use ouroboros_engine::{Engine, Error, Result};
use serde_json::{Map, Value, json};

use crate::Server;
use crate::arguments::Arguments;

pub(crate) struct Call<'a> {
    pub(crate) server: &'a Server,
    pub(crate) engine: Engine,
    pub(crate) options: Options,
    pub(crate) arguments: Arguments,
    pub(crate) user: User,
}

/// What the person at the client has said to this call, past the model.
pub(crate) enum User {
    Unreachable,
    Unasked,
    Declined,
    Said(Value),
}

pub(crate) enum Step {
    Done(Reply),
    /// Start the job, unless it is running. Then wait for its end a while, or return at once.
    Job {
        id: String,
        limits: Limits,
        wait: bool,
    },
    Follow {
        id: String,
        wake: Wake,
        seconds: Option<u64>,
    },
    Cancel {
        id: String,
        reason: String,
    },
    /// Ask the user, and make the same call again.
    Ask {
        message: String,
        field: Value,
    },
}

/// Besides the job's end, and a handoff.
#[derive(Clone, Copy)]
pub(crate) enum Wake {
    Never,
    After(usize),
}

/// Some hosts show their model only the text, and some only the fields, so each must be enough.
#[derive(Default)]
pub(crate) struct Reply {
    pub(crate) text: String,
    fields: Map<String, Value>,
    /// Too long to be repeated in `_meta`.
    details: Map<String, Value>,
    pub(crate) is_error: bool,
}

impl Reply {
    pub(crate) fn new(text: impl Into<String>, fields: Value) -> Self {
        Self { text: text.into(), ..Self::default() }.with(fields)
    }

    pub(crate) fn error(error: &impl ToString) -> Self {
        Self { is_error: true, ..Self::new(error.to_string(), json!({"error": error.to_string()})) }
    }

    pub(crate) fn with(mut self, mut fields: Value) -> Self {
        self.fields.extend(fields.as_object_mut().map(std::mem::take).unwrap_or_default());
        self
    }

    /// Those of `fields` that it does not have yet.
    pub(crate) fn or(mut self, fields: Value) -> Self {
        let own = std::mem::take(&mut self.fields);
        self.with(fields).with(own.into())
    }

    pub(crate) fn detail(mut self, name: &str, value: impl serde::Serialize) -> Self {
        self.details.insert(name.into(), json!(value));
        self
    }

    /// A line for the text, and the same under `name` for those who see no text.
    pub(crate) fn say(mut self, name: &str, line: impl Into<String>) -> Self {
        let line = line.into();
        if line.is_empty() {
            return self;
        }
        self.text = format!("{}\n\n{line}", self.text).trim_start().into();
        self.detail(name, line)
    }

    pub(crate) fn into_json(self) -> Value {
        let all: Map<_, _> = self.fields.clone().into_iter().chain(self.details).collect();
        json!({"content": [{"type": "text", "text": self.text}], "structuredContent": all, "_meta": self.fields, "isError": self.is_error})
    }
}

impl From<Reply> for Step {
    fn from(reply: Reply) -> Self {
        Self::Done(reply)
    }
}

pub(crate) fn refuse<T>(cause: impl Into<String>, hint: impl Into<String>) -> Result<T> {
    Err(Error::Input(Problem::new(cause, hint)))
}

impl Server {
    pub(crate) fn admits(&self, path: &Path) -> bool {
        self.roots.is_empty() || self.roots.iter().any(|root| path.starts_with(root))
    }
}

impl Call<'_> {
    /// The real path of the argument `name`, or of the server's own folder.
    pub(crate) fn path(&self, name: &str) -> Result<PathBuf> {
        let usual = self.server.roots.first().map_or(Path::new("."), PathBuf::as_path);
        let typed = self.arguments.text(name).map_or(usual.into(), |typed| usual.join(typed));
        self.admit(&typed)
    }

    /// Whether a path outside exists is not given away either.
    pub(crate) fn admit(&self, typed: &Path) -> Result<PathBuf> {
        match typed.canonicalize() {
            Ok(real) if self.server.admits(&real) => Ok(real),
            Err(_) if self.server.roots.is_empty() => {
                refuse(format!("{} does not exist", typed.display()), "Check the path.")
            }
            _ => refuse(
                format!("{} is nothing inside the server's workspace", typed.display()),
                "Name a path inside `--workspace-root`.",
            ),
        }
    }

    /// The Seed in `seed_content` or at `seed_path`, with its file.
    pub(crate) fn seed(&self, folder: &Path) -> Result<Option<(Seed, Option<PathBuf>)>> {
        let typed = self.arguments.text("seed_path");
        if let Some(content) =
            self.arguments.text("seed_content").or(typed.filter(|typed| typed.contains('\n')))
        {
            return Ok(Some((
                Seed::parse(content.as_bytes()).map_err(|problem| problem.in_file("the Seed"))?,
                None,
            )));
        }
        let Some(typed) = typed else { return Ok(None) };
        let stored = Some(self.engine.seed_path(
            Path::new(typed).file_stem().unwrap_or_default().to_str().unwrap_or_default(),
        ));
        let stored = stored.filter(|stored| {
            stored.is_file() && (stored == Path::new(typed) || !folder.join(typed).exists())
        });
        let path = stored.map_or_else(|| self.admit(&folder.join(typed)), Ok)?;
        if !path.is_file() {
            return refuse(format!("{typed} is not a file"), "Name a Seed's file or id.");
        }
        let mut bytes = Vec::new();
        fs_err::File::open(&path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(Some((Seed::parse(&bytes).map_err(|problem| problem.in_file(typed))?, Some(path))))
    }

    pub(crate) fn overrides(&self) -> BTreeMap<String, String> {
        self.server.overrides.clone()
    }

    /// The limit on time that the argument `name` sets.
    pub(crate) fn limits(&self, name: &str) -> Limits {
        Limits {
            seconds: self.arguments.get(name).as_u64().filter(|seconds| *seconds > 0),
            ..Limits::default()
        }
    }

    pub(crate) fn errand(&self, chore: JobRequest) -> Result<Step> {
        Ok(Step::Job {
            id: self.engine.errand(chore, self.overrides())?,
            limits: Limits::default(),
            wait: true,
        })
    }

    /// The whole id of a job, if its project is one that this server may touch.
    pub(crate) fn job(&self, typed: &str) -> Result<String> {
        let id = self
            .engine
            .job_id(typed)
            .or_else(|unknown| self.engine.lineage_id(typed).map_err(|_| unknown))?;
        self.engine
            .job_folder(&id)?
            .filter(|_| !self.server.roots.is_empty())
            .map(|folder| self.admit(&folder))
            .transpose()?;
        Ok(id)
    }

    /// The run that `typed` means: itself, or that of an `auto`; with nothing typed, the latest.
    pub(crate) fn run(&self, typed: Option<&str>) -> Result<String> {
        let Some(typed) = typed else {
            let latest = self.engine.run_ids()?.into_iter().find_map(|id| self.job(&id).ok());
            return latest.map_or_else(
                || refuse("there is no run yet", "Start one with `ouroboros_start_execute_seed`."),
                Ok,
            );
        };
        let id = self.job(typed)?;
        self.engine
            .run_id(&self.engine.auto_request(&id).map_or(id, |auto_request| auto_request.run_id))
    }
}
