pub(crate) use ouroboros_toolchains::{extension, file_name};
