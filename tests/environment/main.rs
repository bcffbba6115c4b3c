//! Unusual environments: resource limits, `fork`, exiting threads and processes, and size limits.

#[path = "../common/mod.rs"]
mod common;

#[cfg(unix)]
mod forks;
#[cfg(target_os = "linux")]
mod resource_limits;
mod size_limits;
mod smoke;
mod teardown;
