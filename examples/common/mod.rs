//! Reading a tree of files, for the examples that take `[PATH..]`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use parlin::prelude::*;
use walkdir::{DirEntry, WalkDir};

/// The contents of the files that could be read, and whether that was all of them.
pub struct Files {
    pub contents: Vec<Vec<u8>>,
    pub is_complete: bool,
}

/// Reads every file at or below the paths in the program's arguments, which default to the repository.
/// Prints an error to standard error for each path that cannot be read.
pub fn read_arguments() -> Files {
    let mut roots: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let is_default_root = roots.is_empty();
    if is_default_root {
        roots.push(env!("CARGO_MANIFEST_DIR").into());
    }
    let is_included = |entry: &DirEntry| {
        !(is_default_root
            && entry.depth() == 1
            && [".git", "target"].iter().any(|name| entry.file_name() == *name))
    };
    let entries: Vec<_> = (roots.iter())
        .flat_map(|root| {
            WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_included)
        })
        // A pipe or a symbolic link is read only if it is an argument itself.
        .filter(|entry| {
            entry.as_ref().map_or(true, |entry| {
                entry.file_type().is_file() || (entry.depth() == 0 && !entry.path().is_dir())
            })
        })
        .collect();

    let results: Vec<_> = entries
        .par_map(|entry| match entry {
            Ok(entry) => {
                fs::read(entry.path()).map_err(|error| format_read_error(entry.path(), &error))
            }
            Err(error) => Err(match (error.path(), error.io_error()) {
                (Some(path), Some(cause)) => format_read_error(path, cause),
                _ => error.to_string(),
            }),
        })
        .collect();
    let contents: Vec<_> = (results.into_iter())
        .filter_map(|result| result.inspect_err(|message| eprintln!("{message}")).ok())
        .collect();
    Files { is_complete: contents.len() == entries.len(), contents }
}

fn format_read_error(path: &Path, cause: &std::io::Error) -> String {
    format!("cannot read {}: {cause}", path.display())
}
