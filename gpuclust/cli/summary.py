"""The summaries that `gpuclust fit` and `gpuclust subclasses` print."""

from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from gpuclust.cli import auto_k
from gpuclust.cli.clusters import CENTER_PREFIX, REPRESENTATIVE_PREFIX, SHARE_PREFIX
from gpuclust.cli.terminal import console, printable
from gpuclust.data import KIND_NAMES, listing
from gpuclust.metrics.significance import leading, passing, verdict
from gpuclust.report.digits import USUAL_DIGITS, digits_for

MOST_CLUSTERS = 20
_MOST_COLUMNS = 12
_MOST_LINES = 25
_LONGEST_TEXT = 30
_SCORE_TITLES = {
    "training_purity": "Purity on the training rows",
    "bic": "BIC",
    "max_std": "Split above a deviation of",
    "min_distance": "Merged below a distance of",
    "held_out_purity": "Purity on rows held out",
    "sampled_silhouette": "Silhouette of a sample of the rows",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def duration(seconds: dict[str, float]) -> str:
    """Say how long the fit took, and apart from that the compiler."""
    compiling = seconds.get("compile", 0)
    return f"{seconds['fit']:.2f} s" + f", plus {compiling:.1f} s to compile" * (compiling >= 0.05)


def shown(name: str, value: Any, longest: int = _LONGEST_TEXT, digits: int = USUAL_DIGITS) -> str:
    if value is None:
        return ""
    if name in ("purity", "training_purity", "held_out_purity"):
        return f"{value:.1%}"
    if isinstance(value, float | np.floating):
        is_whole = 10**digits <= abs(float(value)) < 1e12
        return f"{value:,.0f}" if is_whole else f"{value:.{digits}g}"
    if (
        isinstance(value, int | np.integer)
        and name != "majority_class"
        and CENTER_PREFIX not in name
    ):
        return f"{value:,}"
    text = printable(value)
    is_shown_whole = name in ("features", "words") or len(text) <= longest
    return text if is_shown_whole else text[: longest - 3] + "..."


def _listed(clusters: dict[str, np.ndarray]) -> np.ndarray:
    return leading(clusters)[:MOST_CLUSTERS]


def _cells(name: str, column: np.ndarray, rows: np.ndarray) -> list[str]:
    digits = digits_for(column)
    return [shown(name, value, digits=digits) for value in column[rows]]


def cluster_table(clusters: dict[str, np.ndarray], names: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for name in names:
        side: Any = "left" if name in ("majority_class", "features", "words") else "right"
        table.add_column(printable(name).replace("_", "\n", 1), justify=side, overflow="fold")
    rows = _listed(clusters)
    for cells in zip(*(_cells(name, clusters[name], rows) for name in names), strict=True):
        table.add_row(*cells)
    return table


def _centers_table(clusters: dict[str, np.ndarray], names: list[str]) -> Table:
    """A line for each feature, and a column for each cluster."""
    order = _listed(clusters)
    order = order[clusters["cluster"][order] >= 0]
    table = Table("center of cluster", box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for row in order:
        table.add_column(str(clusters["cluster"][row]), justify="right")
    for name in names:
        feature = shown(name, name.removeprefix(CENTER_PREFIX))
        table.add_row(feature, *_cells(name, clusters[name], order))
    return table


def _with_shares(clusters: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the table with each share beside its value, as in "red (62%)"."""
    merged = dict(clusters)
    for name in (name for name in clusters if name.startswith(SHARE_PREFIX)):
        center = CENTER_PREFIX + name.removeprefix(SHARE_PREFIX)
        pairs = zip(clusters[center], merged.pop(name), strict=True)
        texts = [
            value if value is None else f"{shown(center, value, _LONGEST_TEXT - 7)} ({share:.0%})"
            for value, share in pairs
        ]
        merged[center] = np.array(texts, object)
    return merged


def _fitting_tables(out: Console, clusters: dict[str, np.ndarray]) -> list[Table]:
    """The largest clusters, with their centres if those fit across the screen or down it."""

    def fits(table: Table) -> bool:
        return out.measure(table).maximum < out.width

    if len(clusters) <= _MOST_COLUMNS and fits(table := cluster_table(clusters, list(clusters))):
        return [table]
    centers = [name for name in clusters if name.startswith(CENTER_PREFIX)]
    brief = [n for n in clusters if not n.startswith((CENTER_PREFIX, REPRESENTATIVE_PREFIX))]
    tables = [cluster_table(clusters, brief)]
    is_small = 0 < len(centers) <= _MOST_LINES and len(clusters["size"]) <= _MOST_COLUMNS
    if is_small and fits(table := _centers_table(clusters, centers)):
        tables.append(table)
    return tables


def input_lines(summary: dict[str, Any]) -> list[str]:
    columns = summary["columns"]
    facts = [counted(summary["n_rows"], "row"), counted(len(columns["features"]), "feature")]
    if kinds := [f"{len(columns[kind])} {kind}" for kind in KIND_NAMES if columns.get(kind)]:
        facts[-1] += f" ({', '.join(kinds)})"
    if len(summary["rows_by_file"]) > 1:
        facts[0] += f" from {len(summary['rows_by_file']):,} files"
    if columns["label"]:
        facts.append(f"labels from {summary['label_file'] or listing(columns['label'])}")
    if not kinds:
        facts.append(f"{summary['scale']} scaling" if summary["scale"] else "not scaled")
    if summary["missing"] == "mean":
        facts.append("any missing values filled with means")
    lines = [f"Read {', '.join(facts)}"]
    if columns["left_out"]:
        lines.append(f"Not features: {listing(list(columns['left_out']))}")
    if n_skipped := summary["n_skipped"]:
        lines.append(
            f"Skipped for missing values, with cluster -1: {counted(n_skipped, 'more row')}"
        )
    return lines


def show_summary(
    summary: dict[str, Any], clusters: dict[str, np.ndarray], folder: Path, account: str
) -> None:
    """An `account` of the clusters in the method's own words takes the place of their centres."""
    out = console()
    clusters = _with_shares(clusters)
    for line in input_lines(summary):
        out.print(printable(line))
    if "selection" in summary:
        out.print(auto_k.announce(summary["selection"]))
    out.print(
        f"{summary['algorithm']} found {counted(summary['n_clusters'], 'cluster')} in "
        f"{duration(summary['seconds'])} (backend {summary['backend']}, seed {summary['seed']})",
        style="bold",
    )
    if summary["converged"] is False:
        limit = summary["parameters"]["max_iter"]
        out.print(f"It stopped at --max-iter {limit} without converging. A higher limit may help.")
    for sentence in verdict(clusters, summary):
        out.print(sentence)
    out.line()
    if account:
        brief = [name for name in clusters if not name.startswith((CENTER_PREFIX, "description"))]
        out.print(cluster_table(clusters, brief), "", soft_wrap=False)
        out.print(*map(printable, account.splitlines()), "", sep="\n")
    for table in [] if account else _fitting_tables(out, clusters):
        out.print(table, "", soft_wrap=False)
    if clusters["cluster"][0] < 0:
        out.print(f"Cluster -1 is the outliers: {counted(int(clusters['size'][0]), 'row')}.")
    if len(clusters["cluster"]) > MOST_CLUSTERS:
        which = "strongest or largest" if passing(clusters).any() else "largest"
        out.print(f"These are the {MOST_CLUSTERS} {which}; clusters.csv has them all.")
    for name, value in summary["scores"].items():
        out.print(
            f"{_SCORE_TITLES.get(name, name.capitalize().replace('_', ' '))}: {shown(name, value)}"
        )
    out.print(printable(f"Wrote {', '.join(summary['files'])} to {folder}"))
