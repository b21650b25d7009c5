//! The peer for writes: unsigned inserts into a PostgreSQL of the benchmark's own, as it comes.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::service::{CLIENTS, DURATION};

/// `None` unless `initdb` is in `WARRANT_BENCH_POSTGRES`, on the path, or where Debian puts it.
pub fn inserts_per_second(bytes: usize) -> Option<f64> {
    let programs = programs()?;
    let folder = tempfile::TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let run = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(programs.join(program));
        not_as_root(command.args(arguments).current_dir(folder.path()), folder.path());
        let output = command.output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    };
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
        .to_string();
    let event: String = std::iter::repeat_with(fastrand::alphanumeric).take(bytes).collect();
    std::fs::write(
        folder.path().join("insert.sql"),
        format!("INSERT INTO events (event) VALUES ('{event}');"),
    )
    .unwrap();
    let server = ["-h", "127.0.0.1", "-p", &port, "-U", "bench"];
    let (clients, seconds) = (CLIENTS.to_string(), DURATION.as_secs().to_string());
    let cores = std::thread::available_parallelism().unwrap().to_string();

    run("initdb", &["-D", "data", "-U", "bench", "--auth=trust"]);
    run(
        "pg_ctl",
        &["start", "-w", "-D", "data", "-l", "log", "-o", &format!("-h 127.0.0.1 -p {port} -k ''")],
    );
    let table = "CREATE TABLE events (position bigserial PRIMARY KEY, event text NOT NULL)";
    run("psql", &[&server[..], &["-c", table, "postgres"]].concat());
    let load = [
        "-n",
        "-M",
        "prepared",
        "-f",
        "insert.sql",
        "-c",
        &clients,
        "-j",
        &cores,
        "-T",
        &seconds,
        "postgres",
    ];
    let report = run("pgbench", &[&server[..], &load].concat());
    run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
    report.split_once("tps = ")?.1.split(' ').next()?.parse().ok()
}

fn programs() -> Option<PathBuf> {
    let named = std::env::var_os("WARRANT_BENCH_POSTGRES").map(PathBuf::from);
    let on_path: Vec<_> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let debian = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    let mut folders =
        named.into_iter().chain(on_path).chain(debian.map(|version| version.path().join("bin")));
    folders.find(|folder| folder.join("initdb").is_file())
}

/// PostgreSQL refuses to run as root, so then `nobody` is given the folder and runs it.
#[cfg(unix)]
fn not_as_root(command: &mut Command, folder: &Path) {
    use std::os::unix::fs::{MetadataExt, chown};
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65_534;
    if [0, NOBODY].contains(&folder.metadata().unwrap().uid()) {
        chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
}

#[cfg(not(unix))]
fn not_as_root(_: &mut Command, _: &Path) {}
