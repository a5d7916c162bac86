"""Sorts C++ files into groups that can be compiled as one. Prints a line of JSON for each target.

In one translation unit, a file sees the private names of those before it. That could break the build, or
quietly select another overload. So files that might confuse their names are kept apart. The names are read
from the layout that clang-format gives: what starts in the first column is at namespace scope.
"""

from __future__ import annotations

import argparse
import json
import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# A larger group saves little more, and makes the first rebuild after an edit slower.
FILES_PER_GROUP = 16

NEEDS_OWN_UNIT = re.compile(
    r"""
      ^\#(define|undef)(?s:.*)^\#include  # configures a header, which another file may have included first
    | ^\#pragma\ (?!GCC\ unroll)          # would reach the next file
    | gnu::constructor                    # runs in the order of linking
    | ^extern\ "C" | operator\ new\(size  # may replace a function that another file calls
    """,
    re.MULTILINE | re.VERBOSE,
)
MACRO = re.compile(r"^#(?:define|undef) (\w+)", re.MULTILINE)
COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")
DECORATION = re.compile(r"\[\[.*?\]\] ?|alignas\(.*?\) |^template <.*>$| final\b", re.MULTILINE)
TEMPLATE_ARGUMENTS = re.compile(r"<[^<>\n]*>")
DECLARATION = re.compile(
    r"^(?!namespace \w+ \{|using namespace)\w[^\n(={;]*?[ *&](\w+)(?: ?[({;\[]| =| : )", re.MULTILINE
)
ALIAS = re.compile(r"^(?:using|namespace) (?!namespace)(?:\w+::)*(\w+)(?: = [^;]*)?;", re.MULTILINE)
PLAIN_ENUM = re.compile(r"^enum (?!class)[^{;]*\{([^}]*)\}", re.MULTILINE)
UNQUALIFIED_CALL = re.compile(r"(?<![\w.>:])(\w+)\(")
INCLUDE = re.compile(r'^#include "(.*)"', re.MULTILINE)


@cache
def code_of(path: Path) -> str:
    return DECORATION.sub("", COMMENT_OR_LITERAL.sub("", path.read_text(encoding="utf-8")))


@cache
def names_in(path: Path) -> dict[str, str]:
    """Each name that a file declares, and its meaning. Only aliases can mean the same in two files."""
    code = plain = code_of(path)
    while TEMPLATE_ARGUMENTS.search(plain):
        plain = TEMPLATE_ARGUMENTS.sub("", plain)
    enumerators = re.findall(r"(?:^|,)\s*(\w+)", ",".join(PLAIN_ENUM.findall(code)))
    names = dict.fromkeys(DECLARATION.findall(plain) + enumerators, str(path))
    return names | {alias[1]: alias[0] for alias in ALIAS.finditer(code)}


@cache
def macros_in(path: Path) -> set[str]:
    return set(MACRO.findall(code_of(path)))


@cache
def includes_of(path: Path, folders: tuple[Path, ...]) -> set[Path]:
    names = INCLUDE.findall(path.read_text(encoding="utf-8"))
    candidates = (folder / name for name in names for folder in (path.parent, *folders))
    return {header.resolve() for header in candidates if header.is_file()}


@dataclass
class Source:
    path: Path
    headers: set[Path]

    @classmethod
    def read(cls, path: Path, folders: tuple[Path, ...]) -> Source:
        headers: set[Path] = set()
        found = includes_of(path, folders)
        while found:
            headers |= found
            found = {header for file in found for header in includes_of(file, folders)} - headers
        return cls(path, headers)

    def disturbs(self, other: Source) -> bool:
        own = names_in(self.path)
        for file in (other.path, *(other.headers - self.headers)):
            if any(re.search(rf"\b{macro}\b", code_of(file)) for macro in macros_in(self.path)):
                return True
            if any(own.get(name, meaning) != meaning for name, meaning in names_in(file).items()):
                return True
        # A private `read`, say, would hide libc's from the other file.
        called = own.keys() & UNQUALIFIED_CALL.findall(code_of(other.path))
        declared = (names_in(file) for file in (other.path, *other.headers))
        return bool(called.difference(*declared))


def group(sources: list[Source]) -> list[list[Source]]:
    groups: list[list[Source]] = []
    for source in sources:
        for members in groups:
            if len(members) < FILES_PER_GROUP and not any(
                source.disturbs(member) or member.disturbs(source) for member in members
            ):
                members.append(source)
                break
        else:
            groups.append([source])
    return [members for members in groups if len(members) > 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", type=Path, nargs="*", action="append", default=[], help="its sources")
    parser.add_argument("--include", type=Path, nargs="*", default=[], help="folders with headers")
    parser.add_argument("--edited-since", type=Path, help="files newer than this one leave their group")
    options = parser.parse_args()
    since = options.edited_since.stat().st_mtime if options.edited_since else math.inf
    for files in options.target:
        groupable = [file for file in files if not NEEDS_OWN_UNIT.search(file.read_text(encoding="utf-8"))]
        groups = group([Source.read(file, tuple(options.include)) for file in groupable])
        numbers = {file.path: number for number, members in enumerate(groups) for file in members}
        # They leave only now, so that no other file moves up and has its group rebuilt.
        print(json.dumps({str(path): numbers[path] for path in numbers if path.stat().st_mtime <= since}))


if __name__ == "__main__":
    main()
