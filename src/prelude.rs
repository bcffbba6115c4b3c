//! The traits that give collections their parallel methods.

#[cfg(feature = "indexmap")]
pub use crate::integrations::indexmap::ParallelIndexMap;
#[cfg(feature = "indicatif")]
pub use crate::integrations::indicatif::ParallelProgressIterator;
#[cfg(feature = "ndarray")]
pub use crate::integrations::ndarray::{ParallelArray, ParallelZip, ParallelZipAssign};
pub use crate::iter::{
    FromParallelIterator, IndexedParallelIterator, IntoParallelIterator, IntoParallelRefIterator,
    IntoParallelRefMutIterator, ParallelBridge, ParallelControl, ParallelDrainFull,
    ParallelDrainRange, ParallelExtend, ParallelIterator, ParallelMap, ParallelQuery,
};
pub use crate::slice::{ParallelBytes, ParallelSlice, ParallelSliceMut, ParallelSliceOrder};
pub use crate::str::ParallelString;
