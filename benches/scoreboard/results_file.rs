//! The CSV file of results, with one row for each case.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::score::Score;

/// A results file that is rewritten after each case, so an interrupted run can be resumed.
pub struct ResultsFile {
    path: PathBuf,
    scores: Vec<Score>,
}

impl ResultsFile {
    /// Reads the file at `path` if it exists, and checks that it can be written.
    pub fn open(path: PathBuf) -> Result<Self> {
        let scores = if path.exists() { read_scores(&path)? } else { Vec::new() };
        let file = Self { path, scores };
        file.write()?;
        Ok(file)
    }

    pub fn scores(&self) -> &[Score] {
        &self.scores
    }

    /// Adds a row for `score`, or replaces the row of the same case.
    pub fn insert(&mut self, score: Score) -> Result<()> {
        match self.scores.iter_mut().find(|saved| saved.case == score.case) {
            Some(saved) => *saved = score,
            None => self.scores.push(score),
        }
        self.write()
    }

    fn write(&self) -> Result<()> {
        let write_rows = || -> Result<()> {
            if let Some(directory) = self.path.parent() {
                fs::create_dir_all(directory)?;
            }
            // The rename is atomic, so an interruption cannot truncate the file.
            let temporary_path = self.path.with_added_extension("tmp");
            let mut writer = csv::Writer::from_path(&temporary_path)?;
            for score in &self.scores {
                writer.serialize(score)?;
            }
            writer.flush()?;
            Ok(fs::rename(temporary_path, &self.path)?)
        };
        write_rows().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

pub fn read_scores(path: &Path) -> Result<Vec<Score>> {
    let scores = csv::Reader::from_path(path).and_then(|mut reader| reader.deserialize().collect());
    scores.with_context(|| format!("cannot read {}", path.display()))
}
