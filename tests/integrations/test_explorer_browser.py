"""Each feature of the explorer in Chromium, with no network request and no script error."""

from itertools import combinations

import matplotlib as mpl
import numpy as np
import pytest
from browser_checks import get_color_fractions, wait_until
from explorer_driver import ExplorerDriver
from matplotlib.path import Path
from scipy.spatial.distance import cdist
from selenium.webdriver import Keys

from lowdim import plot, poincare

SCRIPT_TEXT = "</script><script>window.ran=1</script>"
CENTERS = np.array([[0, 0], [8, 0], [4, 7]])
CODES = np.arange(600) % 3
CLASS_NAMES = np.array(["ant", "bee", "cow"])[CODES]


@pytest.fixture
def points(rng):
    return CENTERS[CODES] + rng.normal(size=(600, 2)) / 2


@pytest.fixture
def open_explorer(browser, offline_check, tmp_path):
    def run(*arguments, size=(1200, 600), in_notebook=False, **options):
        path = tmp_path / "map.html"
        page = plot.explore(*arguments, path=path, **options)
        if in_notebook:
            path.write_text(f'<link rel="icon" href="data:,">{page._repr_html_()}', "utf-8-sig")
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        browser.get(path.as_uri())
        if in_notebook:
            browser.switch_to.frame(0)
            wait_until(browser, lambda: browser.execute_script("return 'explorer' in window"))
        return ExplorerDriver(browser, tmp_path)

    downloads = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    yield run
    browser.switch_to.default_content()
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def get_drawn_colors(page, *colors):
    """Whether the plot shows each of `colors`, or each of the first three of the palette."""
    fractions = get_color_fractions(page.find("#plot"), *([colors] if colors else []))
    return [fraction > 1e-4 for fraction in fractions]


def assert_labels_are_disjoint(page):
    boxes = page.get_boxes("#labels span")
    assert len(boxes) > 1
    for a, b in combinations(boxes, 2):
        assert (a[2:] <= b[:2]).any() or (b[2:] <= a[:2]).any()
    assert page.browser.execute_script(
        "return [...labels.children].every(e => e.scrollWidth <= e.clientWidth)"
    )


def test_legends_color_and_filter(open_explorer, points):
    levels = np.where(np.arange(600) < 6, np.nan, CODES + 0.5)
    page = open_explorer(points, {"animal": CLASS_NAMES, "level": levels})
    assert page.get_texts("#legend .toggle") == ["ant200", "bee200", "cow200"]
    assert sorted(page.get_texts("#labels span")) == ["ant", "bee", "cow"]
    assert get_drawn_colors(page) == [True, True, True]
    page.click(".legend-entry:nth-child(2) .toggle")
    assert get_drawn_colors(page) == [True, False, True]
    page.click(".legend-entry:nth-child(3) .link-button")
    assert page.get_texts("#labels span") == ["cow"]

    page.choose_option("#color", "level")
    viridis_ends = mpl.colormaps["viridis"]([0.0, 1.0])[:, :3]
    assert get_drawn_colors(page, *viridis_ends) == [False, True]
    assert page.find("#clear-filters").text == "Show 400 hidden"
    page.click("#clear-filters")
    assert page.get_texts(".range-limits span") == ["0.5", "2.5"]
    page.press_keys("[aria-label=Maximum]", Keys.LEFT)
    assert get_drawn_colors(page, *viridis_ends) == [True, False]
    assert page.find("#clear-filters").text == "Show 204 hidden"


def test_search_highlights_and_lists_matches(open_explorer, points):
    notes = [f"Note {'(c++)' if code == 1 else 'on'} N{i}." for i, code in enumerate(CODES)]
    ids = [*(f"row {index}" for index in range(599)), "Row"]
    page = open_explorer(points, {"animal": CLASS_NAMES, "note": notes}, ids=ids)
    page.search("(C++")
    assert page.find("#results h2").text == "200 matches"
    assert set(page.get_texts("#results mark")) == {"(c++"}
    assert get_drawn_colors(page) == [False, True, False]
    page.search("cow n11.")
    assert page.get_texts("#results td") == ["Note on N11.", "row 11", "cow"]
    page.search("row")
    page.click("#results tbody tr")
    assert page.find("#sample h2").text == "Row"
    page.search("zz")
    assert page.find("#results h2").text == "0 matches"
    page.press_keys("#search", Keys.ESCAPE)
    assert not page.find("#results").is_displayed()


def test_selections_are_summarized_exported_and_kept_across_embeddings(open_explorer, points, rng):
    values = rng.normal(size=600)
    embeddings = {"first": points, "second": rng.normal(size=(600, 2))}
    page = open_explorer(embeddings, {"animal": CLASS_NAMES, "value": values})
    pixels = page.get_pixels()
    ant, bee, cow = (pixels[code::3].mean(axis=0).round() for code in range(3))
    # A concave polygon through the centers of the clusters.
    polygon = np.array([ant, cow, bee, (ant + bee + 2 * cow) // 4])
    page.click("[value=lasso]")
    page.drag(*polygon)
    is_selected = Path(polygon).contains_points(pixels)
    assert page.find("#results h2").text == f"{is_selected.sum()} selected"
    page.click("[value=box]")
    page.drag(bee - 20, bee + 20, shift=True)
    is_selected |= (abs(pixels - bee) < 20).all(axis=1)
    indices = np.flatnonzero(is_selected)
    names, _, counts, _ = np.reshape(page.get_texts(".composition span"), (-1, 4)).T
    assert counts.tolist() == [str(np.sum(CLASS_NAMES[indices] == name)) for name in names]
    assert page.get_texts("#results td:first-child")[:20] == list(map(str, indices[:20]))

    page.click("#embeddings :last-child")
    assert abs(np.corrcoef(page.get_pixels()[:, 0], embeddings["second"][:, 0])[0, 1]) > 0.999
    page.choose_option("#color", "value")
    assert page.get_fields("#results")["These"].startswith(f"mean {values[indices].mean():.4g},")
    header, *rows = page.download_rows()
    assert header == ["index", "animal", "value"]
    assert [(int(i), name, float(value)) for i, name, value in rows] == [
        (i, CLASS_NAMES[i], values[i]) for i in indices
    ]


def test_data_stay_text_in_the_page_and_the_csv(browser, open_explorer):
    texts = [SCRIPT_TEXT, "=1+1", "@SUM(A1)", " +a", "-1.5", 'a,"b"\nc;=2', "<!--<b>é🙂 $style"]
    metadata = {SCRIPT_TEXT: texts, "=name": np.float32([-0.1] * 7), "big": [2**62 + 1] * 7}
    embeddings = {SCRIPT_TEXT: np.c_[:7, :7], "<b>": np.c_[:7]}
    page = open_explorer(embeddings, metadata, title=SCRIPT_TEXT, ids=texts, edges=[texts[:2]])
    assert page.get_texts("h1") == [SCRIPT_TEXT] == [browser.title]
    assert page.get_texts("#embeddings button") == list(embeddings)
    assert page.get_texts("#legend .truncated") == sorted(texts)
    assert "=1+1" in page.get_texts("#labels span")
    page.hover(page.get_pixels()[0])
    assert page.get_fields("#tooltip")[SCRIPT_TEXT] == SCRIPT_TEXT
    page.search(str(2**62)[:3])
    page.drag(page.get_pixels()[0])
    assert page.find("#sample h2").text == SCRIPT_TEXT
    assert page.get_texts("#results td:first-child") == texts
    assert browser.execute_script("return window.ran") is None
    escaped = [texts[0], *(f"'{text}" for text in texts[1:4]), *texts[4:]]
    assert page.download_rows() == [
        ["id", SCRIPT_TEXT, "'=name", "big"],
        *([text, text, "-0.1", str(2**62 + 1)] for text in escaped),
    ]


def test_tooltip_and_panels_fit_a_phone(browser, open_explorer):
    text = "several words " * 40 + "x" * 200
    corners = [[0, 0], [1, 0], [1, 1], [0.9, 0.5]]
    page = open_explorer(corners, {"text": [text] * 4}, text="text", title=text, size=(360, 700))
    bounds = page.get_boxes("#plot")[0]
    for pixel in page.get_pixels()[[0, 1, 3]]:
        page.hover(pixel)
        (box,) = page.get_boxes("#tooltip")
        assert (box[:2] >= bounds[:2]).all()
        assert (box[2:] <= bounds[2:]).all()
        assert box[3] - box[1] > 80
    page.drag(pixel)
    assert page.get_fields("#sample") == {"text": text}
    assert page.get_boxes("h1, #search, #plot, #sample dd")[:, 2].max() <= 360


def test_cluster_names_refine_with_zoom_and_never_overlap(open_explorer, rng):
    points = rng.random((4000, 2))
    letters = np.array(list("abcdefghijklmnop"))
    coarse, fine = (letters[(points * count).astype(int)] for count in (4, 16))
    documents = [
        f"the area{''.join(a)} has spot{''.join(b)}" for a, b in zip(coarse, fine, strict=True)
    ]
    page = open_explorer(points, {"text": documents}, text="text")
    assert_labels_are_disjoint(page)
    assert np.mean([name.startswith("area") for name in page.get_texts("#labels span")]) > 0.7
    for _ in range(2):
        page.click("#zoom-in")
        assert_labels_are_disjoint(page)
    assert np.mean([name.startswith("spot") for name in page.get_texts("#labels span")]) > 0.7


def test_click_shows_true_neighbors_and_recall(open_explorer, rng):
    X = rng.normal(size=(80, 4))
    embeddings = {"xy": X[:, :2], "zw": X[:, 2:]}
    page = open_explorer(embeddings, X=X, metric="manhattan", n_neighbors=5)
    index = int(X[:, 0].argmax())
    neighbors = cdist(X[[index]], X, "cityblock").argsort()[0, 1:6]
    page.drag(page.get_pixels()[index])
    assert page.get_texts("#sample td:first-child") == list(map(str, neighbors))
    markers = page.get_boxes("#markers circle")[:5]
    np.testing.assert_allclose(
        (markers[:, :2] + markers[:, 2:]) / 2, page.get_pixels()[neighbors], atol=0.1
    )
    for button, embedding in enumerate(embeddings.values(), 1):
        page.click(f"#embeddings :nth-child({button})")
        recall = np.isin(cdist(embedding[[index]], embedding).argsort()[0, 1:6], neighbors).mean()
        assert float(page.get_fields("#sample")["neighbor recall"]) == recall
        assert page.get_texts("#color :checked") == ["neighbor recall"]


def test_camera_pans_zooms_and_rotates(open_explorer, points):
    embeddings = {"2-D": points, "3-D": np.c_[points, CODES], "1-D": points[:, :1]}
    page = open_explorer(embeddings, {"animal": CLASS_NAMES})
    start = page.get_pixels()
    page.drag([500, 300], [510, 300], [560, 340])
    shifts = page.get_pixels() - start
    assert np.ptp(shifts, axis=0).max() < 0.01 < 30 < shifts.min()
    page.scroll(-200)
    wait_until(page.browser, lambda: page.get_pixels().std(axis=0)[0] > 1.2 * start[:, 0].std())
    page.click("#reset-view")
    np.testing.assert_allclose(page.get_pixels(), start, atol=0.01)

    page.click("#embeddings :nth-child(2)")
    start = page.get_pixels()
    page.drag([500, 300], [510, 300], [560, 300])
    assert np.ptp(page.get_pixels() - start, axis=0).max() > 10
    assert get_drawn_colors(page) == [True, True, True]
    page.click("#embeddings :nth-child(3)")
    assert "jitter" in page.find("#caption").text


def test_disk_moves_by_isometries(open_explorer, rng):
    points = poincare.exp(0, rng.normal(size=(40, 2)) / 2)
    page = open_explorer(points, disk=True, radius_scale=1, center=5)
    np.testing.assert_allclose(
        page.get_disk_points(), poincare.mobius_add(-points[5], points), atol=1e-5
    )
    for offset in ([60, 30], [-40, 70]):
        pixel = page.get_pixels()[5]
        page.drag(pixel, pixel + 10, pixel + offset)
        np.testing.assert_allclose(page.get_pixels()[5], pixel + offset, atol=2)
    page.drag(page.get_pixels()[0])
    wait_until(page.browser, lambda: abs(page.get_disk_points()[0]).max() < 1e-6)
    np.testing.assert_allclose(
        poincare.pairwise_distances(page.get_disk_points()),
        poincare.pairwise_distances(points),
        atol=1e-2,
    )
    radii = poincare.radius(page.get_disk_points())
    page.click("#zoom-out")
    np.testing.assert_allclose(poincare.radius(page.get_disk_points()), radii / 2**0.5, atol=1e-2)


def test_clicked_subtree_opens_with_its_names(open_explorer):
    # A root, 12 branches at radius 10, and 12 leaves for each at radius 14.
    branch_angles = np.arange(12) * np.pi / 6
    leaf_angles = (branch_angles[:, None] + np.linspace(-0.02, 0.02, 12)).ravel()
    angles, radii = np.r_[0, branch_angles, leaf_angles], np.repeat([0, 10, 14], [1, 12, 144])
    points = np.tanh(radii / 2)[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    names = ["root", *(f"b{i}" for i in range(12)), *(f"b{i // 12}.{i % 12}" for i in range(144))]
    edges = [(name, name.split(".")[0] if "." in name else "root") for name in names[1:]]
    page = open_explorer(points, ids=names, edges=edges, disk=True)
    leaf_names = {f"b2.{index}" for index in range(12)}
    assert len(leaf_names.intersection(page.get_texts("#labels span"))) < 2
    page.drag(page.get_pixels()[3])
    wait_until(page.browser, lambda: abs(page.get_disk_points()[3]).max() < 1e-6)
    assert leaf_names | {"b2"} <= set(page.get_texts("#labels span"))
    assert set(page.get_texts("#sample td:first-child")) == leaf_names | {"root"}
    assert_labels_are_disjoint(page)


def test_notebook_frame_is_sandboxed_and_works(browser, open_explorer, points):
    page = open_explorer(points, {"animal": CLASS_NAMES}, in_notebook=True, size=(900, 700))
    assert browser.execute_script("return origin") == "null"
    page.search("bee")
    assert len(page.download_rows()) == 201
    browser.switch_to.default_content()
    assert get_color_fractions(browser)[1] > 1e-3
