"""The interactive HTML plot. Browser tests need Debian's chromium and chromium-driver."""

import json

import numpy as np
import pytest
from browser_checks import get_color_fractions, get_element_texts, wait_until
from selenium.webdriver.common.action_chains import ActionChains, ScrollOrigin

from lowdim import plot

MARKUP_LABELS = [
    "</script><script>window.ran=1</script>",
    "<b>x</b> &amp; $x^$ %{x}",
    "<a href='x'>é",
]


def test_interactive_draws_each_sample_once_and_interleaves_classes():
    labels = np.repeat(np.arange(130), 40)
    figure = plot.interactive(np.column_stack([np.arange(5200), labels]), labels)
    assert sorted(np.concatenate([trace.x for trace in figure.data])) == list(range(5200))
    assert [trace.name for trace in figure.data if trace.showlegend] == list(map(str, range(130)))
    assert len({trace.marker.color for trace in figure.data}) == 130
    trace_indices = [
        [index for index, trace in enumerate(figure.data) if trace.name == str(k)]
        for k in range(130)
    ]
    assert max(indices[0] for indices in trace_indices) < min(
        indices[-1] for indices in trace_indices
    )
    for trace in figure.data:
        assert list(trace.hovertext) == [f"{x:.0f}<br>{trace.name}" for x in trace.x]


@pytest.mark.parametrize("labels", [[0.5, np.nan, 1.5], ["a", None, "b"], None])
@pytest.mark.parametrize("dims", [1, 2, 3])
def test_interactive_draws_samples_with_missing_labels(labels, dims):
    figure = plot.interactive(np.eye(3, dims), labels)
    assert sum(len(trace.x) for trace in figure.data) == 3


def test_interactive_layout_removes_upload_button():
    layout = json.loads(plot.interactive(np.eye(2)).to_json())["layout"]
    assert layout["modebar"]["remove"] == ["sendChartToCloud"]


def test_interactive_overwrites_only_html_files(tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n1,2\n")
    with pytest.raises(FileExistsError, match="is not an HTML page"):
        plot.interactive(np.eye(2), path=tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "a,b\n1,2\n"
    for title in ("first", "second"):
        plot.interactive(np.eye(2), path=tmp_path / "page", title=title)
    assert "<title>second</title>" in (tmp_path / "page").read_text()


def test_interactive_rejects_invalid_input():
    with pytest.raises(ValueError, match="ids has 1 values for 2 samples"):
        plot.interactive(np.eye(2), ids=["a"])
    with pytest.raises(ValueError, match="require disk=True"):
        plot.interactive(np.eye(2), edges=[(0, 1)])
    with pytest.raises(ValueError, match="row 0 of embedding has norm 1"):
        plot.interactive(np.eye(2), disk=True)


@pytest.fixture
def open_plot(browser, offline_check, tmp_path):
    def run(*arguments, **options):
        plot.interactive(*arguments, path=tmp_path / "map.html", **options)
        browser.get((tmp_path / "map.html").as_uri())
        wait_until(browser, lambda: min(get_color_fractions(browser)) > 0.002)

    return run


def get_button_titles(browser):
    script = "return [...document.querySelectorAll('.modebar-btn')].map(e => e.dataset.title)"
    return browser.execute_script(script)


@pytest.mark.slow
@pytest.mark.parametrize("dims", [2, 3])
def test_write_html_output_has_no_upload_button(browser, tmp_path, dims):
    def load_button_titles(figure, name):
        figure.write_html(tmp_path / name)
        browser.get((tmp_path / name).as_uri())
        return set(wait_until(browser, lambda: get_button_titles(browser)))

    figure = plot.interactive(np.eye(3, dims))
    titles = load_button_titles(figure, "ours.html")
    figure.layout.modebar = None
    assert load_button_titles(figure, "default.html") - titles == {"Share chart..."}


@pytest.fixture
def clusters(rng):
    codes = np.arange(70_000) % 3
    points = (
        rng.normal(size=(70_000, 3)) / 16
        + np.array([[0, 0, 0], [1, -1, 0], [-1, 1, 0]])[codes] * 0.35
    )
    return points, np.array(MARKUP_LABELS)[codes]


@pytest.mark.slow
def test_interactive_2d_escapes_text_and_supports_hover_zoom_and_toggle(
    browser, open_plot, clusters
):
    ids = [f"<i>{row}</i>" for row in range(70_000)]
    open_plot(clusters[0][:, :2], clusters[1], ids=ids, title=MARKUP_LABELS[0])
    assert sorted(get_element_texts(browser, ".legendtext")) == sorted(MARKUP_LABELS)
    assert get_element_texts(browser, ".gtitle") == [MARKUP_LABELS[0]] == [browser.title]
    assert browser.execute_script("return window.ran") is None
    tools = get_button_titles(browser)
    assert "Zoom" in tools
    assert not [tool for tool in tools if "cloud" in tool.lower() or "share" in tool.lower()]

    area = browser.find_element("css selector", ".nsewdrag")
    ActionChains(browser).move_to_element(area).perform()
    row, label = wait_until(browser, lambda: get_element_texts(browser, ".hovertext .line"))
    assert label == MARKUP_LABELS[ids.index(row) % 3] == MARKUP_LABELS[0]

    def get_axis_width():
        return np.ptp(
            browser.execute_script("return document.getElementById('map').layout.xaxis.range")
        )

    before = get_axis_width()
    ActionChains(browser).scroll_from_origin(ScrollOrigin.from_element(area), 0, -100).perform()
    wait_until(browser, lambda: get_axis_width() < 0.95 * before)

    browser.find_elements("css selector", ".legendtoggle")[1].click()
    wait_until(
        browser,
        lambda: get_color_fractions(browser)[1] < 0.0005 < 0.002 < get_color_fractions(browser)[2],
    )


@pytest.mark.slow
@pytest.mark.parametrize(("dims", "disk"), [(3, False), (2, True), (3, True)])
def test_interactive_renders_3d_and_hyperbolic_embeddings(browser, open_plot, clusters, dims, disk):
    edges = [(row, row + 1) for row in range(100)] if disk else None
    open_plot(clusters[0][:, :dims] * 0.9, clusters[1], disk=disk, edges=edges)
    assert sorted(get_element_texts(browser, ".legendtext")) == sorted(MARKUP_LABELS)
