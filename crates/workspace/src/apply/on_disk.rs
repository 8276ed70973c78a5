//! What is at one path, in enough detail to know it again.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{name, platform};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum OnDisk {
    Absent,
    /// One that is yet to be made has no mode of its own, and gets the usual one.
    Folder {
        mode: Option<u32>,
    },
    File {
        sha256: String,
        mode: u32,
    },
    Link {
        target: String,
    },
    /// A pipe, a socket or a device.
    Special,
}

impl OnDisk {
    /// No link is followed: beneath anything but a real folder there is nothing.
    pub(super) fn read(root: &Path, name: &str) -> io::Result<Self> {
        let path = root.join(name::to_path(name));
        if !Self::has_folder_for(root, name)? {
            return Ok(Self::Absent);
        }
        Ok(match metadata(&path)? {
            None => Self::Absent,
            Some(about) if about.is_dir() => Self::Folder { mode: Some(platform::mode(&about)) },
            Some(about) if about.is_file() => {
                Self::File { sha256: sha256(&path)?, mode: platform::mode(&about) }
            }
            Some(about) if about.is_symlink() => {
                let target = fs_err::read_link(path)?.into_os_string();
                Self::Link { target: name::from_bytes(target.as_encoded_bytes()) }
            }
            Some(_) => Self::Special,
        })
    }

    /// Whether everything above `name` is a real folder.
    pub(super) fn has_folder_for(root: &Path, name: &str) -> io::Result<bool> {
        for folder in name::folders_above(name) {
            if !metadata(&root.join(name::to_path(folder)))?.is_some_and(|about| about.is_dir()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    /// Whether the two are the same but for their modes.
    pub(super) fn has_content_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { sha256: one, .. }, Self::File { sha256: other, .. }) => one == other,
            (Self::Folder { .. }, Self::Folder { .. }) => true,
            _ => self == other,
        }
    }
}

fn metadata(path: &Path) -> io::Result<Option<std::fs::Metadata>> {
    match fs_err::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        about => about.map(Some),
    }
}

fn sha256(path: &Path) -> io::Result<String> {
    let mut file = fs_err::File::open(path)?;
    let mut hash = Sha256::new();
    let mut buffer = [0; 16 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => break,
            read => hash.update(&buffer[..read]),
        }
    }
    Ok(ouroboros_core::text::hex(&hash.finalize()))
}
