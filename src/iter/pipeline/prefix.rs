//! The first positions of a source, which may be open-ended.

use super::source::Source;

/// Takes at most `len` positions from the front of `rest`, which is `None` once it is empty.
pub fn take_prefix<S: Source>(rest: &mut Option<S>, len: usize) -> Option<S> {
    let source = rest.take()?;
    if source.len() <= len {
        return Some(source);
    }
    let (front, back) = source.split_at(len);
    let front_len = front.len();
    assert!(
        front_len <= len,
        "a source's `split_at` returned {front_len} positions for the index {len}"
    );
    *rest = Some(back).filter(|back| back.len() > 0);
    Some(front)
}
