//! How much memory the process may have.

use std::fs::read_to_string;
use std::path::Path;

/// The least of the machine's memory, the process's own limits and those of its control groups.
pub fn memory_limit() -> u64 {
    // SAFETY: `sysconf` only reads system values.
    let ask = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0);
    let own = [libc::RLIMIT_DATA, libc::RLIMIT_AS].map(|resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: it writes only `limit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur
    });
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = own.into_iter().chain(group_limit(&groups, Path::new("/sys/fs/cgroup")));
    limits.fold(ask(libc::_SC_PHYS_PAGES) * ask(libc::_SC_PAGESIZE), u64::min)
}

/// The tightest limit on the `groups` of a process or on their ancestors, in either version of cgroups.
fn group_limit(groups: &str, root: &Path) -> Option<u64> {
    let limit = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            "memory" => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read =
            |group| read_to_string(root.join(group).join(file)).ok()?.trim().parse::<u64>().ok();
        Path::new(path).ancestors().filter_map(read).min()
    };
    groups.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_ancestor_decides() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("a/b/memory.max", "max\n"),
            ("a/memory.max", "4096\n"),
            ("memory/c/memory.limit_in_bytes", "512\n"),
        ] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        assert_eq!(group_limit("0::/a/b\n", root.path()), Some(4096));
        assert_eq!(group_limit("3:cpu:/a\n2:memory:/c/d\n", root.path()), Some(512));
        assert_eq!(group_limit("0::/\n", root.path()), None);
    }
}
