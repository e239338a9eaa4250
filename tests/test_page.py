"""`report.html` in a real browser, and the other ways in which findings are shown."""

import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

import banditops as bo
from banditops.flows.daily_cycle import daily_cycle
from banditops.report.findings import Findings
from banditops.report.markdown import as_text, render_markdown
from banditops.workspace.reports import open_reports

from helpers import make_workspace, query, small_log
from worlds import World, draw_world

HOSTILE = {
    "a0": "<img src=x onerror=alert(1)></svg><script>alert(1)</script>",
    "a1": "_$x^$ [a](http://x.invalid) | *b* \x1b[31m",
    "a2": "春のキャンペーン・動画テンプレート（縦型・十五秒）とても長い名前",  # noqa: RUF001
    "a3": "w" * 120,
}
SIMULATION = """
name = "ads"
[simulation]
first_day = 2026-03-01
last_day = 2026-03-02
[bandit]
exploration = 0.3
[candidates]
by_format = "case when interstitial then 'video' else 'native' end"
"""
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def roots(tmp_path_factory, prefect_url):
    folder, log = tmp_path_factory.mktemp("pages"), small_log(days=1, requests=6000)
    two = log.query("arm in ('a0', 'a1')").assign(p=0.5)
    hostile = '[analysis]\nsegments = ["region != \'</code><b>\'"]\n[candidates]\n"<i>x</i>" = "\'<u>\'"'
    make_workspace(folder / "names", log.replace({"arm": HOSTILE}), extra=hostile)
    make_workspace(folder / "80 arms", draw_world(World(arms=80, days=1, requests=4000), 0).frame)
    make_workspace(folder / "no clicks", two.assign(click=0))
    make_workspace(folder / "revenue", two.assign(click=two["click"] * 1234.5))
    (folder / "simulated").mkdir()
    (folder / "simulated/banditops.toml").write_text(SIMULATION)
    for root in folder.iterdir():
        daily_cycle(str(root))
    return folder


@pytest.fixture(scope="module")
def browser(roots):
    if CHROMIUM is None:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def open_page(browser, roots):
    context, events = browser.new_context(offline=True), []

    def open_it(name, width=1100):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: request.url.endswith("/report.html") or events.append(request))
        page.on("console", lambda message: events.append(message.text))
        page.on("dialog", lambda dialog: events.append(dialog.dismiss()))
        page.goto((roots / name / "report.html").as_uri())
        return page

    yield open_it
    context.close()
    assert not events


OUT_OF_PLACE = """() => {
    const found = [], box = each => each.getBoundingClientRect();
    for (const chart of document.querySelectorAll('svg')) {
        const texts = [...chart.querySelectorAll('text')];
        texts.forEach((text, at) => {
            const a = box(text);
            if (a.left < 0 || a.right > innerWidth || a.height < 9) found.push(text.textContent);
            for (const b of texts.slice(at + 1).map(box))
                if (a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom)
                    found.push(text.textContent);
        });
    }
    return document.documentElement.scrollWidth > innerWidth ? ['the page', ...found] : found;
}"""


@pytest.mark.parametrize("name", ["simulated", "names", "80 arms", "no clicks", "revenue"])
def test_the_page_holds_up_on_a_phone_a_desk_and_paper(open_page, roots, name):
    assert (roots / name / "report.html").stat().st_size < 2e6
    for width, media in ((360, "screen"), (688, "print"), (1100, "screen")):
        page = open_page(name, width)
        page.emulate_media(media=media)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate(OUT_OF_PLACE) == []
    assert page.locator("h2").all_inner_texts()[:3] == [
        "What to test next",
        "What not to conclude",
        "What needs attention",
    ]
    assert not re.search(r"\b(nan|None|inf)\b", page.inner_text("body"))
    assert (
        page.locator("#arms tbody tr").count()
        == query(roots / name, "select count(*) from latest_traffic")[0][0]
    )
    queries = page.locator("figure pre").all_inner_texts()
    assert len(queries) == page.locator("figure").count() > 6 and all(
        query(roots / name, sql) for sql in queries
    )
    assert 2 <= len(re.findall(rb"/Type /Page\b", open_page(name).pdf(format="A4"))) <= 10


def test_the_page_says_what_the_tables_say_and_the_truth(open_page, roots):
    page, root = open_page("simulated"), roots / "simulated"
    decisions = page.inner_text("#decisions")
    [(policy, requests)] = query(
        root, "select policy, rct_requests from latest_policy_verdict order by lift_lower desc limit 1"
    )
    assert f"Test “{policy}”" in decisions and f"{requests:,} requests" in decisions
    assert (
        "That “video” is the best arm" in decisions
        and "The best arm depends on “interstitial”" in page.inner_text("#features")
    )
    for arm, estimate, truth in query(
        root, "select arm, estimate, truth from latest_arm_ctr where headline and segment = 'all'"
    ):
        row = page.locator("#arms tbody tr", has_text=arm).inner_text()
        assert f"{estimate:.2%}" in row and f"{truth:.2%}" in row
    charts = page.locator("svg").all_text_contents()
    assert sum("Truth" not in chart for chart in charts) == 2  # the importances and the shares


def test_the_truth_in_the_tables_is_the_simulators(roots):
    from banditops.simulation import true_ctr

    with open_reports(roots / "simulated") as connection:
        events = connection.sql("from events").df()
    rates = true_ctr(events)
    earned = rates.to_numpy()[events.index, rates.columns.get_indexer(events["arm"])]
    by_format = np.where(events["interstitial"], rates["video"], rates["native"])
    stated = """select
        (select any_value(truth) from latest_arm_ctr where segment = 'interstitial' and arm = 'banner'),
        (select truth from latest_policy_verdict where policy = 'by_format'),
        (select true_gain from latest_bandit_gain where span = 'window')"""
    expected = (
        rates["banner"][events["interstitial"]].mean(),
        (by_format - earned).mean(),
        (earned - rates.mean(axis=1)).sum(),
    )
    assert query(roots / "simulated", stated)[0] == pytest.approx(expected, rel=0.003)


def test_names_stay_text_in_the_page_the_artifact_and_the_terminal(open_page, roots, capsys):
    from banditops.cli.findings import print_findings

    page = open_page("names")
    assert set(page.locator("#arms tbody th").all_text_contents()) == set(HOSTILE.values())
    assert page.locator("img, script, a, i, u").count() == 0
    assert "春のキャンペ" in (chart := page.locator("#arms svg").text_content()) and "_$x^$" in chart
    with open_reports(roots / "names") as connection:
        markdown = render_markdown(Findings(connection))
    page.set_content(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))
    assert set(HOSTILE.values()) <= set(page.locator("td").all_text_contents())
    assert page.locator("img, script, a, i, u, em").count() == 0
    print_findings(roots / "names")
    assert "\x1b" not in "".join(capsys.readouterr()) and as_text("by_format") == "by_format"


def test_no_clicks_name_no_winner(open_page):
    text = open_page("no clicks").inner_text("main")
    assert "The logs hold no clicks at all" in text and "No candidate has earned an RCT" in text
    assert "No feature was confirmed" in text and "No arm is distinguishable" in text


def test_python_results_show_as_tables_and_plot():
    frame = small_log(days=2, requests=4000).replace({"arm": HOSTILE})
    logs = bo.Logs(frame, arm="arm", reward="click", propensity="p", features=["wide"])
    ctr = bo.arm_ctr(logs)
    shown = {
        "Corrected": (ctr, bo.compare_arms(logs)),
        "uniform": (bo.evaluate(logs),),
        "wide": (bo.heterogeneity(logs),),
    }
    for word, results in shown.items():
        for result in results:
            assert "<table" in result._repr_html_() and "<img" not in result._repr_html_()
            assert word in result.plot()._repr_svg_()
    assert type(ctr[ctr["headline"]]) is pd.DataFrame
    with pytest.warns(UserWarning, match="Glyph"):
        ctr.plot().savefig(picture := io.BytesIO(), format="png")
    assert picture.getvalue().startswith(b"\x89PNG")
    with pytest.raises(bo.BanditopsError, match="no segment 'x'"):
        ctr.plot("x")
