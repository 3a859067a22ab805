"""Reads features and labels from input files, by the user's choice of columns."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate

import numpy as np

from gpuclust.data import CodedClasses, Encoding, listing
from gpuclust.data.frames import numbered
from gpuclust.files.bookkeeping import PRESUMED_COUNTER, ROW_COUNTER, find_bookkeeping
from gpuclust.files.counters import NotACounterError
from gpuclust.files.features import Features, Mixed, Numbers, Part, Remembered
from gpuclust.files.formats import open_table
from gpuclust.files.inputs import open_tables, require_same_columns, spellings
from gpuclust.files.kinds import nominal_columns, text_columns, warn_of_spellings
from gpuclust.files.labels import Classes, Targets
from gpuclust.files.reading import Contents, MissingRule, read_contents, read_labels
from gpuclust.files.store import Scratch
from gpuclust.files.table import Dialect, Table
from gpuclust.files.texts import TextColumn


@dataclass(frozen=True)
class Selection:
    """The user's choice of columns. Each entry is a name, or several joined by commas."""

    label: Sequence[str] = ()
    label_file: Path | None = None
    ids: Sequence[str] = ()
    describe: str | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    numeric: Sequence[str] = ()
    nominal: Sequence[str] = ()
    ordinal: Mapping[str, list[str]] = field(default_factory=dict)  # each one's levels, in order
    missing: MissingRule = MissingRule.REFUSE
    model_columns: tuple[list[str], int] | None = None  # an earlier model's names, and their count


@dataclass(frozen=True, kw_only=True)
class Dataset(Contents):
    """Rows to fit on, with a column for each of `features`. `left_out` says why others are not.

    `by_position` means that the features are all the columns of a file that has no names.
    """

    features: list[str]
    labels: list[str]
    left_out: dict[str, str]
    by_position: bool
    dialect: Dialect
    texts: TextColumn | None = None  # the column that --describe names

    def note_input(self, model: Any) -> None:
        """Record on a model's first step how its input was read, for `gpuclust predict`."""
        vars(model).pop("feature_names_in_", None)
        if not self.by_position:
            model.feature_names_in_ = np.array(self.features, dtype=object)
        model.input_options_ = self.dialect.remembered()


def _named(table: Table, entries: Sequence[str], flag: str) -> list[str]:
    split = ([entry] if table.find(entry) else entry.split(",") for entry in entries)
    names = [each for names in split for name in names for each in table.vectors.get(name, [name])]
    return list(dict.fromkeys(table.resolve(names, flag)))


def _keeping_text(dialect: Dialect, entries: Sequence[str]) -> Dialect:
    """Return a dialect under which these columns' text, such as [0, 10], is not read as vectors."""
    return replace(dialect, verbatim=(*entries, *",".join(entries).split(",")))


def _choose(table: Table, selection: Selection) -> tuple[list[str], dict[str, str]]:
    """Return the columns that --columns, --ignore and --id leave, and why the others go."""
    chosen = _named(table, selection.columns, "--columns") or table.names
    left_out = dict.fromkeys(set(table.names) - set(chosen), "not in --columns")
    left_out |= dict.fromkeys(_named(table, selection.ignore, "--ignore"), "--ignore")
    left_out |= dict.fromkeys(_named(table, selection.ids, "--id"), "--id")
    if selection.describe and (described := table.find(selection.describe)):
        left_out[described] = "--describe"
    in_order = {name: left_out[name] for name in table.names if name in left_out}
    return [name for name in chosen if name not in left_out], in_order


def _declared(table: Table, selection: Selection) -> dict[str, str]:
    """Return the flag that names each column whose kind the user gave."""
    every = list(selection.nominal) == ["all"] and not table.find("all")
    declared: dict[str, str] = {}
    for flag, entries in (
        ("--numeric", selection.numeric),
        ("--nominal", () if every else selection.nominal),
        ("--ordinal", list(selection.ordinal)),
    ):
        for name in _named(table, entries, flag):
            if declared.setdefault(name, flag) != flag:
                raise ValueError(f"Column {name!r} is named in both {declared[name]} and {flag}.")
    return dict.fromkeys(table.names if every else (), "all") | declared


def _leave_out(name: str, reason: str, left_out: dict[str, str]) -> None:
    left_out[name] = f"looks like {reason}"
    warnings.warn(
        f"Column {name!r} looks like {reason} and is left out. "
        "Name it in --keep to use it, or in --ignore to confirm.",
        stacklevel=2,
    )


def _choose_features(
    tables: list[Table], selection: Selection, labels: list[str]
) -> tuple[list[str], dict[str, str], list[str]]:
    """Return the possible features, why others are left out, and the presumed counters."""
    table = tables[0]
    names, left_out = _choose(table, selection)
    names = [name for name in names if name not in labels]
    left_out = {name: reason for name, reason in left_out.items() if name not in labels}
    if selection.model_columns:
        unlabelled = replace(selection, ignore=[*selection.ignore, *labels])
        features = _model_columns(table, unlabelled, *selection.model_columns)
        left_out = dict.fromkeys(names, "not in the model") | left_out
        return features, {name: left_out[name] for name in left_out if name not in features}, []
    kept = {name for name, flag in _declared(table, selection).items() if flag != "all"}
    kept.update(_named(table, selection.keep, "--keep"), *table.vectors.values())
    suspects = [] if selection.columns else [name for name in names if name not in kept]
    reasons = find_bookkeeping(tables, suspects, presumes=True)
    if len(reasons) == len(names):  # no pass would check the counters
        reasons = find_bookkeeping(tables, suspects, presumes=False)
    presumed = [name for name, reason in reasons.items() if reason == PRESUMED_COUNTER]
    for name in (name for name in reasons if name not in presumed):
        _leave_out(name, reasons[name], left_out)
    features = [name for name in names if name not in left_out]
    if not features:
        raise ValueError(f"No column of {table.path} is left to cluster on.")
    return features, left_out, presumed


def _numbers(parts: list[Part], selection: Selection) -> Numbers:
    table, names = parts[0].table, parts[0].features
    declared = _declared(table, selection)
    ways = "cobweb, kprototypes, bayesian and --metric mixed take text and missing values."
    if set(declared.values()) - {"--numeric"}:
        raise ValueError(f"--nominal and --ordinal are not for a numeric method: {ways}")
    if text := text_columns(table, [name for name in names if name not in declared]):
        raise ValueError(
            f"{table.path} has text where numbers are needed, in {listing(list(text))} (such as "
            f"{next(iter(text.values()))[:40]!r}). Name a class column with --label, or leave "
            f"columns out with --ignore. Or change the method: {ways}"
        )
    return Numbers(parts)


def _mixed(parts: list[Part], selection: Selection) -> Mixed:
    tables, names = [part.table for part in parts], parts[0].features
    flags = _declared(tables[0], selection)
    declared = [j for j, name in enumerate(names) if flags.get(name) in ("--nominal", "all")]
    nominal = set(nominal_columns(tables, [name for name in names if name not in flags]))
    nominal.update(names[j] for j in declared)
    ordinal = {tables[0].find(name): levels for name, levels in selection.ordinal.items()}
    levels = {j: ordinal[name] for j, name in enumerate(names) if name in ordinal}
    return Mixed(parts, [name in nominal for name in names], levels, declared)


def _label_reader(table: Table, names: list[str], n_targets: int) -> Classes | Targets:
    if len(names) != max(n_targets, 1):
        raise ValueError(
            f"--label must name {max(n_targets, 1)} column{'s' * (n_targets > 1)} for this fit, "
            f"not {listing(names)}."
        )
    if n_targets and text_columns(table, names):
        raise ValueError(f"This fit needs numbers in --label, but {listing(names)} has text.")
    return Targets() if n_targets else Classes()


def _text_column(tables: list[Table], apart: Table | None, name: str) -> TextColumn:
    """Find the column that --describe names: in the inputs, or else in the file of labels."""
    if name in tables[0].vectors:
        raise ValueError(f"--describe takes a column of text, and {name!r} holds vectors.")
    if apart and apart.find(name) and not tables[0].find(name):
        tables = [apart]
    return TextColumn(tables, tables[0].resolve([name], "--describe")[0])


def _missing(features: Features, selection: Selection) -> MissingRule:
    takes_them = isinstance(features, Mixed) and selection.missing is MissingRule.REFUSE
    return MissingRule.KEEP if takes_them else selection.missing


def _warn_of_spellings(contents: Contents, features: list[str], labels: list[str]) -> None:
    if contents.encoding:
        for name, categories in zip(features, contents.encoding.categories, strict=True):
            warn_of_spellings(name, categories)
    if isinstance(contents.truth, CodedClasses):
        warn_of_spellings(labels[0], contents.truth.classes)


def _naming_inputs[**Arguments, Result](
    read: Callable[Concatenate[Sequence[Path], Arguments], Result],
) -> Callable[Concatenate[Sequence[Path], Arguments], Result]:
    """Make a reader that runs out of memory say on which files."""

    @wraps(read)
    def named(
        paths: Sequence[Path], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        try:
            return read(paths, *args, **kwargs)
        except MemoryError:
            pass  # leaving this block frees what the reader holds
        raise MemoryError(
            f"There is too little memory to read {listing(list(map(str, paths)), 3)}. Allow more, "
            "or store a wide table as NPY."
        )

    return named


@_naming_inputs
def read_dataset(
    paths: Sequence[Path],
    dialect: Dialect,
    selection: Selection,
    n_targets: int = 0,
    mixed: bool = False,
    scratch: Scratch | None = None,
) -> Dataset:
    """Read rows to fit on. The labels are classes, or else `n_targets` columns of numbers.

    Only a `mixed` table may have text. Rows that would crowd memory go to `scratch`, if given.
    """
    as_text = [*selection.label, *selection.ids, *selection.nominal, *selection.ordinal]
    dialect = _keeping_text(dialect, [*as_text, *filter(None, [selection.describe])])
    tables = open_tables(paths, dialect)
    require_same_columns(tables)
    apart = open_table(selection.label_file, dialect) if selection.label_file else None
    labels = _named(apart or tables[0], selection.label, "--label") or (
        apart.names if apart else []
    )
    reader = _label_reader(apart or tables[0], labels, n_targets) if labels else None
    texts = _text_column(tables, apart, selection.describe) if selection.describe else None
    own_labels = [] if apart else labels
    names, left_out, counters = _choose_features(tables, selection, own_labels)
    while True:
        features = [name for name in names if name not in counters]
        roles = features, own_labels, _named(tables[0], selection.ids, "--id"), counters
        parts = list(map(Part, tables, *(spellings(tables, each) for each in roles)))
        columns = _mixed(parts, selection) if mixed else _numbers(parts, selection)
        missing = _missing(columns, selection)
        try:
            contents = read_contents(parts, columns, None if apart else reader, missing, scratch)
            break
        except NotACounterError as error:
            del counters[error.args[0]]
            reader = reader and type(reader)()
    for name in counters:
        _leave_out(name, ROW_COUNTER, left_out)
    if not contents.n_rows:
        raise ValueError(
            "Every row has a missing value. Leave the emptiest columns out with --ignore."
        )
    if apart and reader:
        contents = replace(contents, truth=read_labels(apart, labels, reader, contents))
    _warn_of_spellings(contents, features, labels)
    by_position = not tables[0].has_names and features == tables[0].names
    return Dataset(
        **vars(contents),
        features=features,
        labels=labels,
        left_out=left_out,
        by_position=by_position,
        dialect=dialect,
        texts=texts,
    )


def _model_columns(
    table: Table, selection: Selection, features: Sequence[str], n_features: int
) -> list[str]:
    """Return a table's columns in the model's order: by name where both have it, else in order."""
    names, _ = _choose(table, selection)
    if features and not selection.columns and (table.has_names or set(features) <= set(names)):
        return table.resolve(features, "the model")
    if not selection.columns:
        names = [name for name in names if name not in table.bookkeeping]
    if len(names) != n_features:
        raise ValueError(
            f"The model takes {n_features} columns, and {table.path} gives {len(names)}. "
            "Choose them, in the model's order, with --columns or --ignore."
        )
    wanted = list(features) or numbered(n_features)
    found = list(map(table.find, wanted))
    chosen = set(names)
    is_reordering = len(set(found) & chosen) == n_features
    if not is_reordering and not (table.has_names and features):
        return names
    matched = {name: j for j, name in enumerate(found) if name in chosen}
    by_place = {j: name for name, j in matched.items()}
    rest = (name for name in names if name not in matched)
    return [by_place[j] if j in by_place else next(rest) for j in range(n_features)]


@_naming_inputs
def read_features(
    paths: Sequence[Path],
    dialect: Dialect,
    selection: Selection,
    features: Sequence[str],
    n_features: int,
    encoding: Encoding | None = None,
    scratch: Scratch | None = None,
) -> Contents:
    """Read a model's columns: by name, or in order where the model or the file has no names."""
    parts = [
        Part(
            table,
            _model_columns(table, selection, features, n_features),
            [],
            _named(table, selection.ids, "--id"),
        )
        for table in open_tables(paths, _keeping_text(dialect, [*features, *selection.ids]))
    ]
    columns = Remembered(parts, encoding) if encoding else Numbers(parts)
    return read_contents(parts, columns, None, _missing(columns, selection), scratch)
