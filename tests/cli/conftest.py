import csv
import shlex
from typing import NamedTuple

import pytest

from gpuclust.cli import main

# Two groups, of means (1, 200) and (11, 600); one row of the second has the first one's class.
TREES = """height,mass,class
0,100,ash
1,200,ash
2,300,ash
10,500,oak
11,600,oak
12,700,oak
11,600,ash
"""


class Outcome(NamedTuple):
    out: str
    err: list[str]


def read_csv(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in a folder that holds only trees.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    (tmp_path / "trees.csv").write_text(TREES)

    def run(line, status=0):
        found = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert found == status, err
        # Whether a test is the first to need some code depends on the order and on the cache.
        lines = [text for text in err.splitlines() if not text.startswith("Compiling")]
        return Outcome(out, lines)

    return run
