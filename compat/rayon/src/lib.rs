//! parlin under the names of rayon 1.12.

pub use parlin::{
    array, collections, iter, option, range, range_inclusive, result, slice, str, string, vec,
};
pub use rayon_core::*;

pub mod prelude {
    //! Only the traits of rayon's prelude. parlin's others could make a crate's own method names
    //! ambiguous.

    pub use parlin::prelude::{
        FromParallelIterator, IndexedParallelIterator, IntoParallelIterator,
        IntoParallelRefIterator, IntoParallelRefMutIterator, ParallelBridge, ParallelDrainFull,
        ParallelDrainRange, ParallelExtend, ParallelIterator, ParallelSlice, ParallelSliceMut,
        ParallelString,
    };
}
