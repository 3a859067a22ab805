"""What the command and its report say of findings that may be chance."""

from pathlib import Path

import numpy as np
import pytest

from tests.cli.conftest import read_csv
from tests.cluster.clever.regions import planted


def write(shift):
    X, y, _ = planted("hotspot", 600, 0.1, seed=1, shift=shift)
    np.savetxt("map.csv", np.column_stack([X, y]), "%.5f", ",", header="x,y,level", comments="")


@pytest.mark.parametrize("shift", [0, 2])
def test_regions_that_pass_come_first(run, shift):
    write(shift)
    options = "--label level --fitness hotspot --effort 0.05 -k 12"
    printed = " ".join(run(f"fit clever map.csv --out run {options}").out.split())
    page = Path("run/report.html").read_text()
    for text in (printed, page):
        assert ("No cluster passes" in text) == (shift == 0)
        assert "reached its cap of 12" in text
    if shift:
        strongest = min(read_csv("run/clusters.csv"), key=lambda row: float(row["p_value"]))
        assert page.split('<tr data-cluster="')[1].startswith(f'{strongest["cluster"]}"')


def test_places_within_a_town_can_be_told_apart(run):
    lines = (f"{42.0123 + 0.03 * (i % 2)},-93.6,{i % 2}\n" for i in range(40))
    Path("town.csv").write_text("lat,lon,level\n" + "".join(lines))
    printed = run("fit clever town.csv --label level --fitness hotspot --effort 0.05 --out run").out
    page = Path("run/report.html").read_text("utf-8")
    for text in (printed, page.replace(">", " ").replace("<", " ")):
        assert {"42.0123", "42.0423"} <= set(text.split())
    assert 'id="profiles"' not in page


def test_a_flat_curve_is_called_so(run):
    write(0)
    printed = run("fit kmeans map.csv --out run --no-report --ignore level -k 2..10:silhouette").out
    assert "No k from 2 to 10 stands out" in printed
