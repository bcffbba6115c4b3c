#!/usr/bin/env python3
"""Prints the CPU time of a release build of six TPC-H queries: parlin's plans, and rayon's.

Each set of plans becomes a library in target/tpch-build-time. The times exclude the dependencies.
"""

import os
import re
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
SOURCE_DIRECTORY = REPOSITORY / "benches/src/bin/tpch"
CRATE_DIRECTORY = REPOSITORY / "target/tpch-build-time"
MANIFEST = f"""
[package]
name = "plans"
edition = "2024"
[workspace]
[dependencies]
foldhash = "0.2"
parlin = {{ path = {str(REPOSITORY)!r} }}
rayon = "1.12"
[lints.cargo]
unused_dependencies = "allow"
"""


def read_table_types():
    """Returns tables.rs without the generator and the serialisation."""
    source = (SOURCE_DIRECTORY / "tables.rs").read_text()
    source = re.sub(r"^(use [^;]*;|impl Tables \{.*?^\})", "", source, flags=re.S | re.M)
    return source.replace("#[derive(Serialize)]", "").replace(", Serialize", "")


def measure_build_seconds(source):
    (CRATE_DIRECTORY / "src/lib.rs").write_text(source)
    before = os.times()
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=CRATE_DIRECTORY, check=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main():
    (CRATE_DIRECTORY / "src").mkdir(parents=True, exist_ok=True)
    (CRATE_DIRECTORY / "Cargo.toml").write_text(MANIFEST)
    measure_build_seconds("")
    print("| Plans | CPU time |\n| --- | ---: |")
    for name, file_name in [("rayon", "manual_plans.rs"), ("parlin", "parlin_plans.rs")]:
        six_plans = (SOURCE_DIRECTORY / file_name).read_text().split("pub fn run_q4")[0]
        seconds = measure_build_seconds(f"{six_plans}\npub mod tables {{\n{read_table_types()}}}")
        print(f"| {name} | {seconds:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
