import io
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pandas as pd
import pytest
from scipy.cluster import hierarchy

from lowdim import PCA, AgglomerativeClustering, Leiden, plot, poincare, sweep_clusters
from lowdim.cluster import sweep_resolutions
from lowdim.plot import scatter


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def get_legend_labels(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_scatter_interleaves_classes_with_distinct_colors():
    labels = np.repeat(np.arange(130), 40)
    ax = scatter(np.column_stack([labels, labels]), labels)
    drawn = ax.collections[0].get_offsets()[:, 0]
    colors = map(tuple, np.round(255 * ax.collections[0].get_facecolors()))
    pairs = set(zip(drawn, colors, strict=True))
    assert len(pairs) == len({color for _, color in pairs}) == 130
    draw_indices = [np.flatnonzero(drawn == label) for label in range(130)]
    assert max(indices[0] for indices in draw_indices) < min(
        indices[-1] for indices in draw_indices
    )
    assert get_legend_labels(ax) == [str(label) for label in range(130)]


def test_scatter_renders_labels_literally():
    labels = ["$x^$", "</script>", "=1+1", "_hidden"]
    assert get_legend_labels(scatter(np.eye(4, 2), labels)) == labels


@pytest.mark.parametrize(
    "labels", [["a", None, "b"], pd.array(["a", pd.NA, "b"]), pd.Categorical(["a", np.nan, "b"])]
)
def test_scatter_draws_missing_labels_without_legend_entry(labels):
    ax = scatter(np.eye(3, 2), labels)
    assert get_legend_labels(ax) == ["a", "b"]
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 3


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_scatter_adds_colorbar_for_continuous_values(rng, dims):
    ax = scatter(rng.normal(size=(50, dims)), rng.normal(size=50))
    ax.figure.canvas.draw()
    assert (len(ax.figure.axes), ax.name == "3d") == (2, dims == 3)


def test_scatter_annotates_only_separated_classes(rng):
    # The median of "split" is at the center of "whole".
    centers = {"split": [-20, 20], "whole": [0, 0], "mixed 1": [50, 50], "mixed 2": [50, 50]}
    offsets = np.repeat(list(centers.values()), 100)
    points = rng.normal(size=(800, 2)) + offsets[:, None]
    ax = scatter(points, np.repeat(list(centers), 200))
    label_positions = {text.get_text(): text.get_position()[0] for text in ax.texts}
    assert label_positions == {
        "split": pytest.approx(20 * np.sign(label_positions["split"]), abs=2),
        "whole": pytest.approx(0, abs=2),
    }
    assert not scatter(points, np.repeat(list(centers), 200), names=False).texts


@pytest.mark.parametrize("dims", [2, 3])
def test_scatter_raster_matches_marker_positions(rng, dims):
    labels = np.arange(120_000) % 3
    points = rng.random((120_000, dims)) + 2 * np.eye(3, dims)[labels]

    def get_color_centroids(**style):
        ax = scatter(points, labels, legend=False, names=False, **style)
        ax.set_xlim(-1, 5)
        ax.figure.canvas.draw()
        pixels = np.asarray(ax.figure.canvas.buffer_rgba())[..., :3] / 255
        return [
            np.argwhere(abs(pixels - color).max(axis=2) < 0.1).mean(axis=0)
            for color in plt.cm.tab10.colors[:3]
        ]

    np.testing.assert_allclose(
        get_color_centroids(),
        get_color_centroids(alpha=1, **{"depthshade": False} if dims == 3 else {}),
        atol=3,
    )


def test_scatter_keeps_sizes_aligned_with_points():
    existing_ax = plt.subplots()[1]
    values = np.arange(1.0, 21)
    assert scatter(np.column_stack([values, values]), ax=existing_ax, s=values) is existing_ax
    assert list(existing_ax.collections[0].get_sizes()) == list(
        existing_ax.collections[0].get_offsets()[:, 0]
    )


def test_scatter_rejects_invalid_input():
    with pytest.raises(ValueError, match="NaN or infinity in row 1"):
        scatter([[0, 0], [0, np.nan]])
    with pytest.raises(ValueError, match=r"got shape \(4, 4\)"):
        scatter(np.eye(4))
    with pytest.raises(ValueError, match=r"labels must have shape \(4,\), got \(2,\)"):
        scatter(np.eye(4, 2), [1, 2])


def get_name_boxes(ax):
    ax.figure.canvas.draw()
    return {text.get_text(): text.get_window_extent() for text in ax.texts if text.get_visible()}


def get_colors_by_x(collection):
    return collection.get_facecolors()[np.argsort(collection.get_offsets()[:, 0])]


@pytest.mark.parametrize("figure_size", [(8, 7), (4, 3)])
def test_scatter_names_hide_no_rare_class(rng, figure_size):
    codes = np.repeat(range(5), [2000, 1000, 15, 15, 15])
    centers = np.array([(0, 0), (12, 10), (3, 10), (3.6, 10), (12, 0)])
    points = (
        centers[codes] + rng.normal(size=(len(codes), 2)) * np.where(codes < 2, 1, 0.02)[:, None]
    )
    ax = scatter(points, np.char.add("cell type ", codes.astype(str)))
    ax.figure.set_size_inches(figure_size)
    boxes = get_name_boxes(ax)
    assert len(boxes) == 5
    assert not any(first.overlaps(second) for first, second in combinations(boxes.values(), 2))
    pixels = ax.transData.transform(points)
    assert not any(box.count_contains(pixels[codes >= 2]) for box in boxes.values())
    for code, center in enumerate(ax.transData.transform(centers)):
        assert boxes[f"cell type {code}"].padded(50).contains(*center)


def test_scatter_names_can_be_removed_or_hidden(blobs):
    ax = scatter(blobs[:, :2], np.repeat(["a", "b", "c"], 30))
    ax.texts[0].remove()
    ax.texts[0].set_visible(False)
    assert list(get_name_boxes(ax)) == ["c"]
    ax.figure.savefig(io.BytesIO(), format="pdf")


def test_scatter_enlarges_rare_classes_of_large_embedding(rng):
    points = rng.normal(size=(20_000, 2))
    common, rare = scatter(points, np.arange(20_000) < 15, names=False).collections
    assert sorted(rare.get_offsets()[:, 0]) == sorted(points[:15, 0])
    assert rare.get_sizes()[0] > common.get_sizes()[0]


@pytest.mark.parametrize(
    ("values", "options", "is_continuous"),
    [
        (np.arange(20) * 50, {}, True),
        (np.arange(20) * 50, {"categorical": True}, False),
        (np.arange(20) // 5, {}, False),
        (np.arange(20) // 5, {"categorical": False}, True),
        (np.arange(20) // 5, {"vmin": 0}, True),
    ],
)
def test_scatter_applies_cmap_and_title(values, options, is_continuous):
    points = np.arange(40).reshape(20, 2)
    ax = scatter(points, pd.Series(values, name="$x^$"), cmap="magma", **options)
    ax.figure.draw_without_rendering()
    expected = plt.get_cmap("magma")(values / values.max())
    np.testing.assert_allclose(get_colors_by_x(ax.collections[0]), expected)
    title = ax.figure.axes[1].yaxis.label if is_continuous else ax.get_legend().get_title()
    assert title.get_text() == "$x^$"


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_scatter_labels_pca_axes(blobs, dims):
    pca = PCA(3).fit(blobs)
    ax = scatter(pca.transform(blobs)[:, :dims], pca=pca)
    variances = np.linalg.eigvalsh(np.cov(blobs.T))[::-1]
    for index, axis in enumerate("xyz"[:dims]):
        expected = f"PC {index + 1} ({variances[index] / variances.sum():.1%} of the variance)"
        assert getattr(ax, f"get_{axis}label")() == expected


@pytest.mark.parametrize(
    ("reference_labels", "labels"), [(["b", "c", "d"], ["d", "a"]), ([0.5, 1.5, 2], [2, 1])]
)
def test_scatter_keeps_reference_colors(reference_labels, labels):
    reference = np.arange(6).reshape(3, 2)
    expected = get_colors_by_x(scatter(reference, reference_labels).collections[0])
    ax = scatter([[0, 1], [1, 0]], labels, reference=reference, reference_labels=reference_labels)
    faded, new = map(get_colors_by_x, ax.collections)
    np.testing.assert_allclose(1 - faded, 0.35 * (1 - expected), atol=1e-12)
    np.testing.assert_array_equal(new[0], expected[2])
    assert not (new[1] == expected).all(axis=1).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": np.eye(3)}, "reference has 3 columns, but embedding has 2"),
        ({"reference": [[0, np.nan]]}, "reference has NaN or infinity in row 0"),
        ({"reference": np.eye(2), "reference_labels": [1]}, "reference_labels must have one value"),
        ({"pca": PCA(1).fit(np.eye(3))}, "pca has 1 components, but embedding has 2 columns"),
    ],
)
def test_scatter_rejects_mismatched_options(options, message):
    with pytest.raises(ValueError, match=message):
        scatter(np.eye(2), **options)


def get_tick_labels(axis):
    axis.figure.canvas.draw()
    return [text.get_text() for text in axis.get_ticklabels()]


def test_dendrogram_matches_scipy_layout(blobs):
    model = AgglomerativeClustering(3).fit(blobs)
    for leaves in (12, 90):
        expected = hierarchy.dendrogram(model.linkage_matrix_, leaves, "lastp", no_plot=True)
        ax = plot.dendrogram(model, leaves=leaves)
        assert get_tick_labels(ax.xaxis) == expected["ivl"]
        tops = [line[-1][1] for line in ax.collections[0].get_segments()[::2]]
        assert tops == sorted(link[1] for link in expected["dcoord"])
        assert len(np.unique(ax.collections[0].get_colors(), axis=0)) == 4


def test_dendrogram_draws_deep_tree():
    model = AgglomerativeClustering(linkage="single").fit(np.arange(1500)[:, None] ** 2)
    ax = plot.dendrogram(model, leaves=None)
    ax.figure.canvas.draw()
    assert len(ax.collections[0].get_segments()) == 2 * 1499


def test_dendrogram_and_silhouette_render_ticks_literally():
    labels = ["$x^$", "</script>", "=1+1"]
    model = AgglomerativeClustering().fit([[0], [1], [5]])
    assert sorted(get_tick_labels(plot.dendrogram(model, labels=labels).xaxis)) == labels
    assert get_tick_labels(plot.silhouette([0.1, 0.2, 0.3], labels).yaxis) == labels


def test_silhouettes_are_sorted_within_clusters():
    ax = plot.silhouette([0.1, 0.9, -0.2, 0.5], ["b", "a", "a", "b"])
    assert [list(patch.get_data().values) for patch in ax.patches] == [[0.9, -0.2], [0.5, 0.1]]


def test_scores_marks_best_k(blobs):
    sweep = sweep_clusters(AgglomerativeClustering(), blobs, [4, 2, 3])
    ax = plot.scores(sweep)
    assert list(ax.lines[0].get_xdata()) == [2, 3, 4]
    assert ax.collections[0].get_offsets().tolist() == [[3, sweep.scores["silhouette"][2]]]
    with pytest.raises(ValueError, match="got 'adjusted_rand'"):
        plot.scores(sweep, "adjusted_rand")


def test_scores_plots_resolutions(blobs):
    sweep = sweep_resolutions(Leiden(random_state=0), blobs, [8, 0.5, 3], np.arange(90) // 30)
    ax = plot.scores(sweep)
    assert ax.lines[0].get_xydata().tolist() == [
        [sweep.resolutions[index], sweep.scores["adjusted_rand"][index]] for index in (1, 2, 0)
    ]
    assert ax.collections[0].get_offsets().tolist() == [[0.5, 1]]
    assert get_tick_labels(ax.child_axes[0].xaxis) == list(map(str, sorted(sweep.n_clusters)))
    del sweep.scores["adjusted_rand"]
    assert list(plot.scores(sweep).lines[0].get_ydata()) == sorted(sweep.n_clusters)
    with pytest.raises(
        ValueError, match=r"one of \['n_clusters', 'modularity'\], got 'silhouette'"
    ):
        plot.scores(sweep, "silhouette")


def test_explained_variance_plots_ratios_and_cumulative_sum(blobs):
    pca = PCA().fit(blobs)
    ax = plot.explained_variance(pca)
    assert [bar.get_height() for bar in ax.patches] == list(pca.explained_variance_ratio_)
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(1)


def test_reconstructions_shows_original_and_approximations(digits):
    ax = plot.reconstructions(PCA().fit(digits[0]), digits[0][:5], components=[64, 2])
    original, full_rank, low_rank = np.split(ax.images[0].get_array().data, 3)
    assert (16 * original[:8, 9:17]).ravel().tolist() == digits[0][1].tolist()
    assert abs(full_rank - original).max() < 1e-9 < 0.1 < abs(low_rank - original).max()


@pytest.mark.parametrize("shape", [(4, 6), (2, 4, 3)])
def test_reconstructions_accepts_unflattened_images(rng, shape):
    X = rng.random((10, 24))
    pca = PCA(3).fit(X)
    expected = plot.reconstructions(pca, X, shape=shape).images[0].get_array()
    actual = plot.reconstructions(pca, X.reshape(10, *shape)).images[0].get_array()
    assert np.array_equal(actual, expected)


TRIANGLE = np.array([[0.0, 0.0], [0.8, 0.0], [0.0, 0.8]])


def test_disk_draws_geodesics_and_literal_names():
    names = ["root", "$x^$", "=1+1"]
    ax = plot.disk(TRIANGLE, names, nodes=names, edges=[names[1:]], annotate=names[1:])
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == names[1:]
    (arc,) = ax.collections[1].get_segments()
    np.testing.assert_allclose(arc[[0, -1]], TRIANGLE[1:], atol=1e-12)
    # The geodesic is the circle through both endpoints that is orthogonal to the boundary.
    center = (1 + 0.8**2) / (2 * 0.8)
    np.testing.assert_allclose(((arc - center) ** 2).sum(axis=1), 2 * center**2 - 1)


def test_disk_recenters_and_scales_radii():
    def get_drawn_radii(**options):
        drawn = plot.disk(TRIANGLE, **options).collections[0].get_offsets().data
        return np.sort(2 * np.arctanh(np.linalg.norm(drawn, axis=1)))

    from_second = np.sort(oracles.compute_distances(TRIANGLE[1:2], TRIANGLE, "poincare")[0])
    np.testing.assert_allclose(get_drawn_radii(center=1), from_second)
    np.testing.assert_allclose(get_drawn_radii(center=1, radius_scale=0.5), from_second / 2)


def make_deep_tree():
    """A complete 4-ary tree of 85 nodes, with its leaves at a hyperbolic radius of 27."""
    depths = np.repeat(range(4), 4 ** np.arange(4))
    angles = np.concatenate([(np.arange(4**depth) + 0.5) / 4**depth for depth in range(4)])
    positions = np.tanh(9 * depths / 2) * np.exp(2j * np.pi * angles)
    edges = [(node, (node - 1) // 4) for node in range(1, 85)]
    return np.column_stack([positions.real, positions.imag]), edges


def test_disk_colors_nodes_and_edges_by_branch():
    points, edges = make_deep_tree()
    ax = plot.disk(points, nodes=range(85), edges=edges, annotate=range(85))
    assert get_legend_labels(ax) == ["1", "2", "3", "4"]
    markers, lines = ax.collections
    node_colors = {
        tuple(point.round(6)): color[:3]
        for point, color in zip(markers.get_offsets(), markers.get_facecolors(), strict=True)
    }
    for arc, color in zip(lines.get_segments(), lines.get_colors(), strict=True):
        quadrant = int(np.angle(arc[0] @ [1, 1j]) // (np.pi / 2)) % 4
        assert tuple(node_colors[tuple(arc[0].round(6))]) == plt.cm.tab10.colors[quadrant]
        assert tuple(color[:3]) == plt.cm.tab10.colors[quadrant]
        # The true geodesic would pass close to the origin.
        assert np.linalg.norm(arc, axis=1).min() >= 0.8 * np.linalg.norm(arc[-1])
    boxes = list(get_name_boxes(ax).values())
    assert len(boxes) > 70
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_disk_separates_deep_levels_by_default():
    points, _ = make_deep_tree()
    reference, new = plot.disk(points[1:2], reference=points).collections
    levels = np.unique(np.linalg.norm(reference.get_offsets(), axis=1).round(3))
    assert len(levels) == 4
    assert np.diff([*levels, 1]).min() > 0.1
    assert poincare.radius(new.get_offsets().data) == pytest.approx(2 * np.arctanh(levels[1]), 0.01)


def test_disk_separates_two_leaves_of_center():
    edges = [(1, 0), (2, 0), (3, 1), (4, 1), *((leaf, 2) for leaf in range(5, 30))]
    depths = np.array([0, 1, 1, *[2] * 27])
    angles = np.array([0, 0, np.pi, -0.01, 0.01, *np.linspace(2, 4, 25)])
    points = np.tanh(9 * depths / 2)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    arcs = plot.disk(points, edges=edges, center=1).collections[1].get_segments()
    first_leaf, second_leaf = arcs[2][0] @ [1, 1j], arcs[3][0] @ [1, 1j]
    assert abs(np.angle(first_leaf / second_leaf)) > np.pi / 2


def test_disk_fans_out_the_subtree_of_center():
    points, edges = make_deep_tree()
    arcs = plot.disk(points, edges=edges, center=5).collections[1].get_segments()
    child_arcs = np.array([arcs[index] for index, edge in enumerate(edges) if edge[1] == 5])
    np.testing.assert_allclose(child_arcs[:, -1], 0, atol=1e-9)
    assert np.ptp(np.unwrap(np.angle(child_arcs[:, 0] @ [1, 1j]))) > np.pi / 2


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (2 * TRIANGLE, {}, "row 1 of embedding has norm 1.6"),
        (np.zeros((3, 3)), {}, r"shape \(n_samples, 2\)"),
        (TRIANGLE, {"center": "cat"}, "center has 'cat', which is not among the nodes"),
        (TRIANGLE, {"edges": [(0, 7)]}, "edges has 7"),
        (TRIANGLE, {"nodes": "ab"}, "2 names for 3 samples"),
        (TRIANGLE, {"radius_scale": 0}, "radius_scale must be positive"),
    ],
)
def test_disk_rejects_invalid_input(points, options, message):
    with pytest.raises(ValueError, match=message):
        plot.disk(points, **options)
