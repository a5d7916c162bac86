"""The site of a launch in a program built by nvcc."""

import pytest
from stacks_support import HERE, built, run

SOURCE = HERE / "launches.cu"
MARKS = [
    (number, line.partition("// site ")[2])
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if "// site " in line
]


def sites_of(program):
    rows = [line.split("\t") for line in run(program).stdout.splitlines()]
    return [(file, int(line), function) for file, line, function, _ in rows]


@pytest.mark.parametrize("level", ["O0", "O3"])
def test_site_is_the_line_of_the_launch(level):
    assert sites_of(built(f"stacks_launches_{level}")) == [(str(SOURCE), *mark) for mark in MARKS]


@pytest.mark.parametrize(
    ("level", "frameless"), [("O0", []), ("O3", ["ends_with_launch", "ends_with_call", "inlined"])]
)
def test_site_without_line_information_is_the_calling_function(level, frameless):
    program = built(f"stacks_launches_{level}_no_lines")
    assert sites_of(program) == [
        (str(program), 0, "main" if name in frameless else name) for _, name in MARKS
    ]
