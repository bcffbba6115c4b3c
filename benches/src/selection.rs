//! The command-line arguments that select cases and their inputs.

/// Which cases to run, and the seed of their inputs.
#[derive(Debug, clap::Args)]
pub struct Selection {
    /// Run only the cases whose name contains one of these. `=NAME` matches a whole name, and `!`
    /// before either form excludes the matching cases
    pub filters: Vec<String>,
    /// The seed of the random inputs
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Exclude the dropping of results from the measurement
    #[arg(long)]
    pub untimed_drops: bool,
}

impl Selection {
    /// Selects every case.
    pub fn with_seed(seed: u64) -> Self {
        Self { filters: Vec::new(), seed, untimed_drops: false }
    }

    pub fn includes(&self, case_name: &str) -> bool {
        let matches = |filter: &str| match filter.strip_prefix('=') {
            Some(whole_name) => case_name == whole_name,
            None => case_name.contains(filter),
        };
        let mut inclusions =
            self.filters.iter().filter(|filter| !filter.starts_with('!')).peekable();
        let mut exclusions = self.filters.iter().filter_map(|filter| filter.strip_prefix('!'));
        let is_included = inclusions.peek().is_none() || inclusions.any(|filter| matches(filter));
        is_included && !exclusions.any(matches)
    }
}

#[cfg(test)]
mod tests {
    use super::Selection;

    #[test]
    fn filters_include_and_exclude_cases() {
        let select = |filters: &[&str]| {
            let filters = filters.iter().map(|filter| filter.to_string()).collect();
            let selection = Selection { filters, ..Selection::with_seed(1) };
            ["sum/100", "sum/10000", "max/100"].map(|name| selection.includes(name))
        };
        assert_eq!(select(&[]), [true, true, true]);
        assert_eq!(select(&["sum/100"]), [true, true, false]);
        assert_eq!(select(&["=sum/100", "max"]), [true, false, true]);
        assert_eq!(select(&["!sum"]), [false, false, true]);
        assert_eq!(select(&["sum", "!=sum/100"]), [false, true, false]);
    }
}
