//! Prints what a crate of 100 different pipelines costs to build, against rayon and against parlin.
//!
//! The time excludes the library itself, which users build only once.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use parlin_benches::timing::{format_seconds, median};

const SOURCES: [&str; 5] = [
    "v.par_iter().copied()",
    "(0..v.len() as u64).into_par_iter()",
    "v.to_vec().into_par_iter()",
    "v.par_iter().zip(&v[1..]).map(|(a, b)| a ^ b)",
    "v.par_iter().enumerate().map(|(i, x)| x + i as u64)",
];
const ADAPTORS: [&str; 4] = [
    ".map(|x| x * K)",
    ".filter(|x| x % K != 0)",
    ".map(|x| x ^ K).filter_map(|x| x.checked_sub(K))",
    ".flat_map_iter(|x| [x, K])",
];
const TERMINALS: [&str; 5] = [
    ".sum::<u64>()",
    ".max().unwrap_or(0)",
    ".collect::<Vec<_>>().len() as u64",
    ".map(|x| x as f64).reduce(|| 0.0, |a, b| a + b) as u64",
    ".any(|x| x == K) as u64",
];

fn generate_program() -> Result<String, std::fmt::Error> {
    let mut functions = String::from("use lib::prelude::*;\n");
    let mut calls = String::new();
    for (i, (source, adaptor, terminal)) in
        itertools::iproduct!(SOURCES, ADAPTORS, TERMINALS).enumerate()
    {
        let chain = format!("{source}{adaptor}{terminal}").replace('K', &(i + 2).to_string());
        writeln!(functions, "fn p{i}(v: &[u64]) -> u64 {{ {chain} }}")?;
        write!(calls, "p{i}(v), ")?;
    }
    let input = "let v = &Vec::from_iter(0..1000 * std::env::args().count() as u64);";
    Ok(format!("{functions}fn main() {{ {input} println!(\"{{:?}}\", [{calls}]); }}"))
}

fn main() -> Result<(), Box<dyn Error>> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let rounds = env::args().nth(1).map_or(Ok(3), |rounds| rounds.parse())?;
    println!("| Library | Profile | Build time | Binary |\n| --- | --- | ---: | ---: |");
    for profile in ["dev", "release"] {
        for (name, dependency_source) in
            [("rayon", "version = \"1.12\"".into()), ("parlin", format!("path = {repository:?}"))]
        {
            let directory = repository.join("target/build-cost").join(name);
            fs::create_dir_all(directory.join("src"))?;
            let manifest = format!(
                "[package]\nname = \"pipelines\"\nedition = \"2024\"\n[workspace]\n\
                 [dependencies]\nlib = {{ package = \"{name}\", {dependency_source} }}\n"
            );
            fs::write(directory.join("Cargo.toml"), manifest)?;
            let build = |package: &str| -> Result<f64, Box<dyn Error>> {
                fs::write(directory.join("src/main.rs"), generate_program()?)?;
                let start = Instant::now();
                let mut cargo = Command::new(env!("CARGO"));
                cargo.args(["build", "--quiet", "--profile", profile, "--package", package]);
                if !cargo.current_dir(&directory).env("CARGO_INCREMENTAL", "0").status()?.success()
                {
                    return Err(format!("the build against {name} failed").into());
                }
                Ok(start.elapsed().as_secs_f64())
            };
            build(name)?;
            let times = (0..rounds).map(|_| build("pipelines")).collect::<Result<Vec<_>, _>>()?;
            let binary =
                directory.join("target").join(profile.replace("dev", "debug")).join("pipelines");
            let megabytes =
                fs::metadata(binary.with_extension(env::consts::EXE_EXTENSION))?.len() as f64 / 1e6;
            println!(
                "| {name} | {profile} | {} | {megabytes:.1} MB |",
                format_seconds(median(times.into_iter()))
            );
        }
    }
    Ok(())
}
