//! The `tracing` feature, against `tracing-subscriber`'s registry.

#[path = "../common/mod.rs"]
mod common;

mod faults;
mod pool_events;
mod propagation;

/// The name of this thread's current span, or "none".
fn get_span_name() -> &'static str {
    tracing::Span::current().metadata().map_or("none", |span| span.name())
}
