//! The sources, adaptors and terminals, with the properties that decide which checks apply to them.

/// The static part of a pipeline.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub source: Source,
    pub adaptors: &'static [Adaptor],
    pub terminal: Terminal,
}

/// Every source yields the positions `0..len`, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Range,
    WideRange,
    Slice,
    OwnedVec,
    Deque,
    BTreeSet,
    Lines,
    Tree,
    Chained,
    Bridge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adaptor {
    Filter,
    FilterMap,
    MapInit,
    FlatMap,
    FlatMapIter,
    Chain,
    Enumerate,
    Take,
    Skip,
    TakeWhile,
    SkipWhile,
    TakeAny,
    SkipAny,
    Intersperse,
    DefaultIfEmpty,
    Zip,
    Interleave,
    Rev,
    StepBy,
    Chunks,
    MinLen,
    MaxLen,
    UniformBlocks,
    Scan,
    Distinct,
    GroupBy,
    OrderBy,
    Join,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminal {
    Collect,
    Partition,
    Count,
    Sum,
    Reduce,
    FoldReduce,
    MinByKey,
    ForEach,
    TryCollect,
    TryForEach,
    TryReduce,
    ProcessResults,
    ProcessResultsTake,
    FindFirst,
    FindAny,
    FindLast,
    PositionFirst,
    Nth,
    ForEachOrdered,
    IntoSeq,
}

/// How many items an operator may hold at once, in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Buffering {
    /// A few for each thread.
    None,
    /// A bounded window.
    Window,
    /// Its whole input.
    All,
}

impl Source {
    /// Whether the source generates its positions on demand, so that its length is not limited.
    pub fn is_lazy(self) -> bool {
        matches!(self, Self::Range | Self::WideRange | Self::Chained | Self::Bridge)
    }

    fn buffering(self) -> Buffering {
        match self {
            Self::OwnedVec => Buffering::All,
            Self::Bridge => Buffering::Window,
            _ => Buffering::None,
        }
    }

    fn is_indexed(self) -> bool {
        matches!(self, Self::Range | Self::Slice | Self::OwnedVec | Self::Deque | Self::Chained)
    }
}

impl Adaptor {
    fn buffering(self, is_input_indexed: bool) -> Buffering {
        use Adaptor::*;
        match self {
            Scan | Distinct | GroupBy | OrderBy | Join => Buffering::All,
            TakeWhile | SkipWhile | DefaultIfEmpty => Buffering::Window,
            Enumerate | Take | Skip | Intersperse if !is_input_indexed => Buffering::Window,
            _ => Buffering::None,
        }
    }

    fn preserves_indexing(self) -> bool {
        use Adaptor::*;
        matches!(
            self,
            MapInit
                | Chain
                | Enumerate
                | Take
                | Skip
                | Intersperse
                | Zip
                | Interleave
                | Rev
                | StepBy
                | Chunks
                | MinLen
                | MaxLen
                | Scan
        )
    }

    /// Whether the earlier stages run for the same items, in the same order, as in the oracle. The
    /// others may skip positions or look ahead.
    fn evaluates_in_order(self) -> bool {
        use Adaptor::*;
        !matches!(
            self,
            Skip | TakeAny | SkipAny | Intersperse | Zip | Interleave | Rev | StepBy | Join
        )
    }

    /// Whether the adaptor is allowed to run a group of adjacent items on one thread.
    fn serializes_items(self) -> bool {
        matches!(self, Self::Chunks | Self::MinLen | Self::UniformBlocks)
    }
}

impl Terminal {
    /// Whether the terminal stops at an item of [`Plan::matches`](super::plan::Plan::matches).
    pub fn stops_at_match(self) -> bool {
        use Terminal::*;
        matches!(
            self,
            TryCollect
                | TryForEach
                | TryReduce
                | ProcessResults
                | ProcessResultsTake
                | FindFirst
                | FindAny
                | PositionFirst
                | Nth
                | ForEachOrdered
                | IntoSeq
        )
    }

    pub fn is_streaming(self) -> bool {
        matches!(self, Self::ForEachOrdered | Self::IntoSeq)
    }

    fn buffering(self) -> Buffering {
        match self {
            Self::Collect | Self::Partition | Self::TryCollect => Buffering::All,
            Self::Nth | Self::ForEachOrdered | Self::IntoSeq => Buffering::Window,
            Self::ProcessResults | Self::ProcessResultsTake => Buffering::Window,
            _ => Buffering::None,
        }
    }
}

impl Shape {
    /// The largest buffering of any operator.
    pub fn buffering(&self) -> Buffering {
        let mut buffering = self.source.buffering().max(self.terminal.buffering());
        let mut is_indexed = self.source.is_indexed();
        for adaptor in self.adaptors {
            buffering = buffering.max(adaptor.buffering(is_indexed));
            is_indexed &= adaptor.preserves_indexing();
        }
        buffering
    }

    /// Whether the terminal sees the same items as the oracle's, from the front. Only then does a
    /// fault just before the terminal have a defined result.
    pub fn is_exit_in_order(&self) -> bool {
        !matches!(self.terminal, Terminal::FindLast | Terminal::Nth)
            && !self.contains(Adaptor::TakeAny)
            && !self.contains(Adaptor::SkipAny)
    }

    /// Like [`is_exit_in_order`](Self::is_exit_in_order), for a fault just after the source.
    pub fn is_entry_in_order(&self) -> bool {
        self.is_exit_in_order() && self.adaptors.iter().all(|adaptor| adaptor.evaluates_in_order())
    }

    /// Whether the earliest of several panics is the outcome. An operation that cannot stop at an
    /// answer, including the input of an adaptor that stores it, stops at any panic.
    pub fn raises_earliest_panic(&self) -> bool {
        self.terminal.stops_at_match()
            && self.adaptors.iter().all(|adaptor| adaptor.buffering(true) != Buffering::All)
    }

    pub fn serializes_items(&self) -> bool {
        self.adaptors.iter().any(|adaptor| adaptor.serializes_items())
    }

    pub fn contains(&self, adaptor: Adaptor) -> bool {
        self.adaptors.contains(&adaptor)
    }
}
