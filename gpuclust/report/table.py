"""The lines of the cluster table, as text."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_hex

from gpuclust.plot import style
from gpuclust.plot.contrasts import Contrasts, strengths
from gpuclust.report.descriptions import Description
from gpuclust.report.digits import USUAL_DIGITS, digits_for
from gpuclust.report.run import Run

_NAMED_TRAITS = _NAMED_CLASSES = 3
_LEAST_EFFECT = 0.25
_OWN_COLUMNS = {"cluster", "size", "majority_class", "purity", "description"}  # shown otherwise
_CENTER_PREFIXES = ("center_", "rep_", "share_")
_LAST_PREFIXES = ("reward", "representative_", "rep_")  # which a wide table may scroll out of view
_MOST_MEANS = 40, 12  # features and clusters, in the table of means


class Cell(NamedTuple):
    text: str
    key: Any = None  # the number to sort by


class Part(NamedTuple):
    """One class of a cluster."""

    name: str
    share: float
    colour: str


class Difference(NamedTuple):
    name: str
    is_higher: bool
    inside: str
    outside: str


class Line(NamedTuple):
    name: str
    number: int
    size: int
    earlier_share: float | None  # in the run that this one started from
    parts: list[Part]  # its commonest classes
    cells: list[Cell]
    differences: list[Difference] | None  # None if they were not looked for
    within_class: str  # what sets a subclass apart from the rest of its class
    description: Description | None


class Means(NamedTuple):
    clusters: list[str]
    by_feature: dict[str, list[str]]


def shown(value: Any, digits: int = USUAL_DIGITS) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 10**digits <= abs(float(value)) < 1e15 else f"{value:,.{digits}g}"
    is_count = isinstance(value, int | np.integer) and not isinstance(value, bool)
    return f"{value:,}" if is_count else str(value)


def _format_pair(a: float, b: float) -> tuple[str, str]:
    """Give as many digits as it takes to see the difference."""
    digits = int(np.clip(np.log10(max(abs(a), abs(b)) / abs(a - b)) + 2.5, 3, 17)) if a != b else 3
    return shown(a, digits), shown(b, digits)


def _differences(contrasts: Contrasts, line: int, strength: np.ndarray) -> list[Difference]:
    """Return the strongest traits, no two of one column."""
    found: dict[int, Difference] = {}
    for t in np.argsort(-strength, kind="stable"):
        if strength[t] < _LEAST_EFFECT or len(found) == _NAMED_TRAITS:
            break
        column, name, is_share = contrasts.traits[t]
        means = contrasts.inside[line, t], contrasts.outside[line, t]
        texts = map(style.percent, means) if is_share else _format_pair(*means)
        name = style.short_name(name, 60)
        is_higher = contrasts.effects[line, t] > 0
        found.setdefault(column, Difference(name, is_higher, *texts))
    return list(found.values())


def _parts(run: Run) -> list[list[Part]]:
    if run.class_counts is None:
        return [[] for _ in run.listed]
    classes, _, counts = run.class_counts
    colours = list(map(to_hex, style.class_colours(counts.sum(axis=0))))
    return [
        [
            Part(style.short_name(classes[c], 40), line[c] / line.sum(), colours[c])
            for c in np.argsort(-line, kind="stable")[:_NAMED_CLASSES]
            if line[c]
        ]
        for line in counts[run.listed]
    ]


def other_columns(run: Run) -> list[str]:
    """What the algorithm says of each cluster.

    Centres are left to clusters.csv, but on a map they are shown beside the representatives.
    """
    hidden = () if run.is_map else _CENTER_PREFIXES
    names = [c for c in run.clusters if c not in _OWN_COLUMNS and not c.startswith(hidden)]
    return sorted(names, key=lambda name: name.startswith(_LAST_PREFIXES))


def _cell(value: Any, digits: int) -> Cell:
    is_number = isinstance(value, int | float | np.number) and np.isfinite(value)
    return Cell(
        "" if value is None or value != value else shown(value, digits),
        value if is_number else None,
    )


def _within_class(run: Run) -> dict[int, str]:
    """Return the features of each subclass whose class has others."""
    if "modality" not in run.summary:
        return {}
    table = run.estimator.table_
    chosen = np.flatnonzero(table["compared_with"] == "rest of class")
    return dict(zip(chosen.tolist(), table["features"][chosen], strict=True))


def lines(run: Run, contrasts: Contrasts | None) -> list[Line]:
    """Return a line for each of `run.listed`. `contrasts` must be of `run.described`."""
    differences = {}
    if contrasts is not None:
        found = (_differences(contrasts, *each) for each in enumerate(strengths(contrasts)))
        differences = dict(zip(run.described, found, strict=True))
    columns = [run.clusters[name] for name in other_columns(run)]
    n_earlier = run.summary.get("n_earlier_rows")
    within_class = _within_class(run)
    digits = list(map(digits_for, columns))
    numbers = run.clusters["cluster"]
    return [
        Line(
            style.cluster_name(numbers[code]),
            numbers[code],
            run.sizes[code],
            run.clusters["earlier_size"][code] / n_earlier if n_earlier else None,
            parts,
            [_cell(column[code], count) for column, count in zip(columns, digits, strict=True)],
            differences.get(code),
            within_class.get(numbers[code], ""),
            (run.descriptions or {}).get(numbers[code]),
        )
        for code, parts in zip(run.listed, _parts(run), strict=True)
    ]


def _mean_or_mode(contrasts: Contrasts, line: int, traits: list[int], feature: str) -> str:
    values = contrasts.inside[line, traits]
    if np.isnan(values).all():
        return ""
    _, name, is_share = contrasts.traits[traits[values.argmax()]]
    value = style.short_name(name.removeprefix(f"{feature} ").removeprefix("= "))
    if not is_share:
        return shown(values[0])
    # Traits cover only a column's commonest values, and the mode may be among the others.
    is_mode = values.max() >= 1 - values.sum()
    return f"{value} ({style.percent(values.max())})" if is_mode else "various"


def means_and_modes(run: Run, contrasts: Contrasts) -> Means | None:
    """Return the largest clusters' means, and their modes with their shares, if columns are few."""
    most_features, most_clusters = _MOST_MEANS
    if len(run.features) > most_features:
        return None
    chosen = np.argsort(run.described[:most_clusters])
    by_feature = {}
    for j, name in enumerate(run.features):
        traits = [t for t, trait in enumerate(contrasts.traits) if trait.column == j]
        by_feature[name] = [_mean_or_mode(contrasts, line, traits, name) for line in chosen]
    numbers = run.clusters["cluster"][run.described[chosen]]
    return Means(list(map(style.cluster_name, numbers)), by_feature)
