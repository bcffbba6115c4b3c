//! Programs that must not compile, and what the compiler says of them.
//!
//! After a change of wording, `TRYBUILD=overwrite` rewrites the expected messages.

#[test]
#[cfg_attr(miri, ignore = "it runs the compiler")]
fn misuse_is_rejected() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/cases/*.rs");
}
