import io
import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy

from gpuclust import Taxonomy
from gpuclust.plot import dendrogram
from gpuclust.plot.outline import outline
from gpuclust.plot.style import PALETTE
from gpuclust.taxonomy.disjoint_set import merge_along
from tests.process import run_python
from tests.samples import blobs

PAIRS = Taxonomy([[0, 1], [2, 3], [4, 5]], [1.0, 2.0, 5.0], ["ash", "oak"], [0, 0, 1, 1])


def tips(figure):
    return [text.get_text() for text in figure.axes[0].get_yticklabels()]


def lines(figure):
    return figure.axes[0].collections[0]


def forks(figure):
    return figure.axes[0].collections[1].get_segments()


def chains(sizes, joined=True):
    """Clusters that each absorb their rows one by one, and then perhaps each other."""
    codes = np.repeat(np.arange(len(sizes)), sizes)
    pairs = np.c_[: len(codes) - 1, 1 : len(codes)]
    within = codes[:-1] == codes[1:]
    children, _ = merge_along(np.r_[pairs[within], pairs[~within & joined]], len(codes))
    return Taxonomy(children, None, np.arange(len(sizes)), codes, len(codes))


def test_a_small_tree_is_drawn_whole_as_scipy_lays_it_out():
    linkage = hierarchy.linkage(blobs(30)[0], "centroid")
    due = hierarchy.dendrogram(linkage, no_plot=True)
    figure = dendrogram(Taxonomy(linkage[:, :2].astype(int), linkage[:, 2]))
    assert tips(figure) == [f"row {leaf}" for leaf in due["leaves"]]
    corners = {tuple(line[0]) for line in forks(figure)}
    xs, ys = np.array(due["dcoord"])[:, 1:3], (np.array(due["icoord"])[:, 1:3] - 5) / 10
    assert_allclose(sorted(corners), sorted(zip(xs.ravel(), ys.ravel(), strict=True)))


def test_colour_is_the_class_and_fades_with_purity():
    figure = dendrogram(PAIRS, names="abcd")
    assert tips(figure) == ["a: ash", "b: ash", "c: oak", "d: oak"]
    *pure, root = lines(figure).get_colors()[:, :3]
    assert_allclose(pure, PALETTE[[0, 0, 1, 1, 0, 1]])
    assert np.ptp(root) == 0


def test_a_million_leaves_in_long_chains_become_their_largest_clusters():
    figure = dendrogram(chains([600_000, 300_000, 99_000, 1000]), max_tips=4)
    sizes = ["600,000", "300,000", "99,000", "1,000"]
    assert sorted(tips(figure)) == sorted(f"{n} rows: {i} (100%)" for i, n in enumerate(sizes))
    assert len(lines(figure).get_segments()) < 300
    assert len({line[-1, 0] for line in forks(figure)}) == 3
    assert figure.axes[0].get_xlim()[1] < 10  # the last three of a million merges are set apart


def test_rows_that_a_branch_absorbs_are_counted_on_it():
    figure = dendrogram(chains([3000, 2000] + [1] * 5000), max_tips=2)
    assert tips(figure) == ["3,000 rows: 0 (100%)", "2,000 rows: 1 (100%)"]
    assert [text.get_text() for text in figure.axes[0].texts] == ["+5,000"]
    assert len(figure.axes[0].get_legend().get_texts()) == len(PALETTE) + 2


@pytest.mark.parametrize("n_tips", [1, 2, 7, 500])
@pytest.mark.parametrize("n_merges", [0, 150, 199])
def test_an_outline_accounts_for_every_row_of_its_trees(n_tips, n_merges):
    X, y = blobs(200)
    children = hierarchy.linkage(X, "single")[:n_merges, :2].astype(int)
    tree = Taxonomy(children, None, range(3), y, 200)
    branches, sizes = outline(tree, n_tips), tree.sizes
    assert sum(node < 200 for node in branches) == min(n_tips, 200)
    own = sum(sizes[b.nodes[-1]] - sizes[node] * (node >= 200) for node, b in branches.items())
    assert own == sum(sizes[b.nodes[-1]] for b in branches.values() if b.nodes[-1] in tree.roots)


def test_a_forest_is_not_joined_and_says_what_is_left_out():
    figure = dendrogram(chains([40, 30] + [1] * 100, joined=False), max_tips=2)
    title = figure.axes[0].get_title("left")
    assert re.findall(r"\d+", title) == ["170", "102", "100", "100"]
    assert (len(tips(figure)), forks(figure)) == (2, [])


@pytest.mark.parametrize("tree", [Taxonomy([]), Taxonomy([[0, 1], [2, 3]], [0, 0])])
@pytest.mark.parametrize("spacing", ["height", "even"])
def test_a_tree_of_no_height(tree, spacing):
    low, high = dendrogram(tree, spacing=spacing).axes[0].get_xlim()
    assert low == 0 < high


def test_the_users_text_is_shown_as_it_is():
    names = ["$\\nonsense{$", "_hidden", "$\\nonsense{$", "two\nlines"]
    figure = dendrogram(PAIRS, classes=names, legend_title="$\\frac$")
    figure.savefig(io.BytesIO())
    shown = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert shown == ["$\\nonsense{$", "_hidden", "two lines", "mixed"]


def test_it_draws_into_given_axes():
    figure = Figure()
    assert dendrogram(PAIRS, ax=figure.add_subplot()) is figure
    assert len(tips(figure)) == 4


def test_matplotlib_loads_on_first_use_and_pyplot_never():
    script = """
        import sys, gpuclust
        from gpuclust import *
        before = "matplotlib" in sys.modules
        gpuclust.plot.dendrogram(Taxonomy([[0, 1]]))
        print(before, "matplotlib.pyplot" in sys.modules)
    """
    assert run_python(script) == "False False"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_tips": 0}, "max_tips must be"),
        ({"names": "abc"}, "names has 3 entries"),
        ({"classes": [1, 2]}, "classes"),
        ({"spacing": "log"}, "spacing must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        dendrogram(PAIRS, **options)
