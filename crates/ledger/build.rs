//! Tells the build which commit it is of, so that each run can record it.

use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() {
    println!("cargo::rerun-if-env-changed=WARRANT_COMMIT");
    // A packaged copy may lie inside some other repository, whose commit says nothing about it.
    if std::env::var_os("WARRANT_COMMIT").is_some()
        || git(&["ls-files", "--error-unmatch", "build.rs"]).is_none()
    {
        return;
    }
    // Only a release build follows each commit, so that committing rebuilds no tests.
    if std::env::var("PROFILE").is_ok_and(|profile| profile == "release")
        && let Some(moves) = git(&["rev-parse", "--git-path", "logs/HEAD"])
        && let Some(commit) = git(&["rev-parse", "HEAD"])
    {
        println!("cargo::rerun-if-changed={moves}");
        println!("cargo::rustc-env=WARRANT_COMMIT={commit}");
    }
}
