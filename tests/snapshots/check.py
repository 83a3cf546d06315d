"""Compares the public Rust API and every `--help` with the snapshots beside this file.

Both are promised to keep working, so a change to them has to show in a commit. The API is read from rustdoc's pages,
since its JSON needs a nightly compiler.
"""

import argparse
import difflib
import html
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()

# The page of a type that is re-exported from another project describes that project's API.
FOREIGN = {"f16"}
# Automatic traits that come and go with the compiler's version.
UNSTABLE_TRAIT = re.compile(r"\b(Freeze|UnsafeUnpin|StructuralPartialEq) for\b")


def plain(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>", "", markup, flags=re.DOTALL)
    markup = markup.replace('<div class="where">', " ").replace("</div>", "\n")
    return html.unescape(re.sub(r"<[^>]*>", "", markup)).strip()


def one_line(markup: str) -> str:
    return " ".join(plain(markup).split()).replace("( ", "(").replace(", )", ")").removesuffix(",")


def describe(page: str) -> Iterator[str]:
    """An item's declaration, then its public methods and constants, then the traits that it takes part in."""
    yield from map(plain, re.findall(r'<pre class="rust item-decl">(.*?)</pre>', page, re.DOTALL))
    own = page.partition('<h2 id="blanket-implementations"')[0]
    members, traits, block = [], [], ""
    for header in map(one_line, re.findall(r'<h[34] class="code-header">(.*?)</h[34]>', own, re.DOTALL)):
        if header.startswith("impl"):
            block = header
            if " for " in header and not UNSTABLE_TRAIT.search(header):
                traits.append(header)
        elif "pub " in header:
            members.append(f"{block}: {header}")
        elif header.startswith("type ") and block:
            traits.append(f"{block}: {header}")
    yield from sorted(members) + sorted(traits)


def public_api(folder: Path) -> str:
    indexes = sorted(folder.rglob("index.html"))
    sections = [plain(line) for index in indexes for line in re.findall(r"<code>pub use .*?</code>", index.read_text())]
    items = re.findall(r'<li><a href="([^"#]+)">([\w:]+)</a>', (folder / "all.html").read_text())
    for link, name in sorted(items, key=lambda item: item[1]):
        lines = [] if name in FOREIGN else describe((folder / link).read_text())
        sections.append("\n".join([f"## cranecl::{name}", *lines]))
    return "\n\n".join(sections) + "\n"


def help_texts(program: Path, *words: str) -> str:
    text = subprocess.check_output([program, *words, "--help"], text=True, env={"NO_COLOR": "1"})
    listed = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    commands = [name for name in re.findall(r"^  (\S+)", listed, re.MULTILINE) if name != "help"]
    lines = [" ".join(["$ cranecl", *words, "--help"]), *map(str.rstrip, text.splitlines()), ""]
    return "\n".join(lines + [help_texts(program, *words, name) for name in commands])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="rewrite the snapshots")
    update = parser.parse_args().update
    subprocess.run(["cargo", "doc", "--quiet", "--workspace", "--no-deps"], cwd=ROOT, check=True)
    subprocess.run(["cargo", "build", "--quiet", "--workspace", "--bin", "cranecl"], cwd=ROOT, check=True)
    current = {"api.txt": public_api(TARGET / "doc/cranecl"), "help.txt": help_texts(TARGET / "debug/cranecl")}
    changes: list[str] = []
    for name, text in current.items():
        if update:
            (HERE / name).write_text(text)
        kept = (HERE / name).read_text()
        changes += difflib.unified_diff(kept.splitlines(True), text.splitlines(True), name, "now")
    if changes:
        sys.exit("".join(changes) + "\nIf this is meant, run: python3 tests/snapshots/check.py --update")


if __name__ == "__main__":
    main()
