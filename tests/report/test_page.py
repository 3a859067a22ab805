import base64
import hashlib
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

import gpuclust as gc
from gpuclust.data import read_rows, read_table
from gpuclust.plot import style
from gpuclust.plot.planes import by_neighbours, flatten
from gpuclust.report import write_report
from tests.report.runs import Given, run_of

IRIS = load_iris()
NAMES = IRIS.target_names[IRIS.target]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.text = source, [], ""
        self.feed(source)
        self.text = " ".join(self.text.split())
        self.sections = [found["id"] for tag, found in self.tags if tag == "section"]
        self.n_lines = sum("data-cluster" in found for _, found in self.tags)
        images = (found["src"].partition(",")[2] for tag, found in self.tags if tag == "img")
        self.pictures = [ElementTree.fromstring(base64.b64decode(image)) for image in images]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def drawn_text(self):
        return {text.strip() for picture in self.pictures for text in picture.itertext()}


@pytest.fixture
def page_of(tmp_path):
    def write(*arguments, **options):
        run, path = run_of(*arguments, **options), tmp_path / "report.html"
        scores = write_report(
            path, run.estimator, run.summary, run.clusters, run.sample, run.class_counts
        )
        page = Page(path.read_text("utf-8"))
        page.scores = scores
        return page

    return write


def test_a_page_has_every_part_and_needs_no_other_file(page_of):
    X = scale(IRIS.data)
    model = gc.KMeans(3, init=X[::50]).fit(X)
    page = page_of(model, X, NAMES, names=IRIS.feature_names, raw=IRIS.data)
    assert page.sections == ["view", "clusters", "makeup", "profiles", "curve", "run"]
    assert page.n_lines == 3
    assert "KMeans found 3 clusters in 150 rows" in page.text
    assert f"held-out rows{page.scores['held_out_purity']:.1%}" in page.text
    assert f"training rows{gc.metrics.purity(NAMES, model.labels_):.1%}" in page.text
    assert "petal length (cm): 1.46 against 4.91" in page.text  # setosa, in the input's units
    links = [
        value for _, found in page.tags for key, value in found.items() if key in ("src", "href")
    ]
    assert len(links) == 5
    assert all(link.startswith("data:") for link in links)
    script = re.search("<script>(.*)</script>", page.source, re.S)[1]
    assert base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() in page.source
    assert page_of(model, X, NAMES, names=IRIS.feature_names, raw=IRIS.data).source == page.source


def test_names_stay_text(page_of):
    names = ["<script>x()</script>", "_$\\a{$ & {{7*7}}", '"><img src=x>\0', "花"]
    y, labels = np.array(names, object)[np.arange(40) % 4], np.arange(40) % 4
    model = Given(labels)
    model.encoding_ = read_table(X := pd.DataFrame({names[0]: y, "</style>": labels})).encoding
    page = page_of(model, X, y)
    assert [tag for tag, _ in page.tags].count("script") == 1
    assert len(page.pictures) == 4
    for name in [names[0], names[1], names[3]]:
        assert name in page.text
        assert name in page.drawn_text()


def test_a_mixed_table_with_gaps_and_outliers(page_of):
    X = pd.DataFrame(
        {
            "tree": ["ash"] * 20 + ["elm"] * 20 + [None] * 5,
            "girth": [1.0, np.nan] * 10 + [3.0] * 20 + [np.nan] * 5,
            "empty": np.nan,
        }
    )
    model = Given(np.repeat([0, 1, -1], [20, 20, 5]))
    model.encoding_ = read_table(X).encoding
    page = page_of(model, X)
    assert page.scores == {}
    for words in [
        "found 2 clusters in 45 rows",
        "Outliers, in no cluster5",
        "tree = ash: 100% against 0%",
        "girth: 3 against 1",
        "tree missing: 100% against 0%",
    ]:
        assert words in page.text
    assert "outliers" in page.drawn_text()


def test_distances_have_a_view_and_a_tree_but_no_features(page_of):
    matrix = cdist(IRIS.data, IRIS.data)
    page = page_of(gc.STAXAC(metric="precomputed").fit(matrix, NAMES), matrix, NAMES)
    assert page.sections == ["view", "clusters", "makeup", "tree", "run"]
    assert page.scores["held_out_purity"] > 0.9


def test_numeric_targets(page_of):
    X, y = IRIS.data[:, :2], IRIS.data[:, 2:]
    page = page_of(Given(IRIS.target), X, y, names=["long", "wide"], is_target=True)
    assert "The target in each cluster" in page.text
    assert "Purity" not in page.text
    assert {"long", "wide", "target 0", "target 1"} <= page.drawn_text()


def test_thousands_of_clusters_are_all_listed_but_few_are_laid_out(page_of):
    rng = np.random.default_rng(0)
    labels = rng.integers(3000, size=200_000)
    page = page_of(Given(labels), rng.normal(size=(200_000, 3)), labels % 40)
    assert page.n_lines == 3000
    assert Page(page.source.partition("<template>")[0]).n_lines == 100
    assert "found 3,000 clusters in 200,000 rows" in page.text
    assert "for the 1,000 largest" in page.text
    assert len(page.source) < 3e6


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("X", "labels"),
    [([[5.0]], [0]), ([[2.0, 2, 2]] * 9, [0, 1, 1] * 3), ([[0.0], [1e-30], [2e-30]], [-1, -1, -1])],
)
def test_degenerate_fits(page_of, X, labels):
    page = page_of(Given(np.array(labels)), np.array(X), ["a"] * len(X))
    assert page.n_lines == len(set(labels))
    assert not re.search(r"\bnan\b", page.text)


def test_concepts_and_the_choice_of_k(tmp_path):
    run = run_of(gc.Cobweb(random_state=0).fit(IRIS.data), IRIS.data)
    scores = {"candidates": [2, 3, 4], "scores": [0.1, 0.5, None], "stands_out": True}
    run.summary["selection"] = {"n_clusters": 3, "criterion": "silhouette", **scores}
    write_report(tmp_path / "page", run.estimator, run.summary, run.clusters, run.sample)
    page = Page((tmp_path / "page").read_text("utf-8"))
    assert page.sections[-3:] == ["selection", "tree", "run"]
    assert {"Best at k = 3", "all: 150 rows"} <= page.drawn_text()


def test_the_view_of_an_embedding_keeps_neighbours_that_a_plane_loses():
    labels = np.arange(120) % 12
    X = np.eye(40)[labels] + np.random.default_rng(0).normal(0, 0.08, (120, 40))

    def agreement(plane):
        distances = cdist(plane.points, plane.points) + np.diag([np.inf] * 120)
        return np.mean(labels[distances.argmin(axis=1)] == labels)

    rows = read_rows(X)
    assert agreement(by_neighbours(rows, "euclidean", None)) == 1
    assert agreement(flatten(rows, "euclidean", None)) < 0.9


def test_a_mode_comes_with_its_share(page_of):
    X = pd.DataFrame({"tree": list("aaabbbbbbc"), "girth": [1.0] * 4 + [3.0] * 6})
    model = Given(np.repeat([0, 1], [4, 6]))
    model.encoding_ = read_table(X).encoding
    assert "treea (75%)b (83%)" in page_of(model, X).text


def test_hdbscan_clusters_have_one_colour_in_the_view_and_in_the_tree(page_of):
    blob = np.repeat([0, 1, 2], [40, 30, 20])
    X = np.random.default_rng(0).normal(size=(90, 2)) + 20 * blob[:, None]
    model = gc.HDBSCAN(10).fit(X)
    page = page_of(model, X, np.array(["c", "a", "b"])[blob])
    palette = list(map(to_hex, style.PALETTE))
    legend, tree = (
        re.findall(f"fill: ({'|'.join(palette)})", ElementTree.tostring(picture, "unicode"))
        for picture in (page.pictures[0], page.pictures[-1])
    )
    assert legend != palette[:3]  # they follow the classes
    assert tree == [legend[cluster] for cluster in np.argsort(model.cluster_nodes_)]
