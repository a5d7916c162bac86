"""The page that `nanwatch report --html` writes."""

import json
import re
import shutil
import subprocess
from html import unescape
from html.parser import HTMLParser

import pytest
from installation import BUILT, run
from sample_logs import ending, finding, out_of_memory, received, report, site, summary, write_log

MARKUP = "</pre></title><script>document.title='taken'</script><img src=x onerror=\"alert(1)\">&amp;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def styled(self, style):
        return [attributes for _, attributes in self.elements if attributes.get("class") == style]


@pytest.fixture
def job(tmp_path):
    source = tmp_path / "model.py"
    source.write_text(f"def forward(x):\n    # {MARKUP}\n    return x.exp()\n")
    history = [{"step": step, "largest": 6.5504 * 10**step} for step in range(4)]
    overflow = finding(4, op="aten::exp", num_nan=0, num_inf=1, history=history, site=site(3, source))
    named = finding(9, op=MARKUP, module=MARKUP, dtype=MARKUP, site=site(1, MARKUP))
    totals = summary(100, 90, operators=[{"op": MARKUP, "dtype": "float16", "calls": 12}])
    write_log(tmp_path, 0, overflow, named, totals)
    write_log(tmp_path, 1, received(4), out_of_memory(200, headline=MARKUP, step=9), ending(), totals)
    return tmp_path


def test_it_tells_the_story_with_source_memory_and_coverage(job):
    text = Page(report(job, "--html", "-")).text
    for words in ("rank 0 bore it", "3      return x.exp()", "1  def forward(x):", "180 of 200 launches"):
        assert words in text
    for words in ("66.0 GiB in use", "4.0 GiB cached", "8.0 GiB others", "2.0 GiB free", "6.0 GiB wanted"):
        assert words in text


def test_the_plot_climbs_to_the_limit_on_a_logarithmic_scale(job):
    page = Page(report(job, "--html", "-"))
    heights = [float(dot["cy"]) for dot in page.styled("sample")] + [float(page.styled("limit")[0]["y1"])]
    rises = [lower - higher for lower, higher in zip(heights, heights[1:])]
    assert len(rises) == 4 and rises[0] > 20 and rises == pytest.approx([rises[0]] * 4, abs=0.2)
    assert "fp16 holds at most 65504" in page.text


def test_names_stay_text_and_nothing_is_fetched(job):
    page = Page(report(job, "--html", "-"))
    assert page.text.count(MARKUP) >= 7
    assert not {tag for tag, _ in page.elements} & {"script", "img", "link", "iframe"}
    assert not [attributes for _, attributes in page.elements if {"src", "href"} & set(attributes)]


def test_only_source_code_is_quoted(tmp_path):
    (tmp_path / "notes").write_text("private\n")
    write_log(tmp_path, 0, finding(site=site(1, tmp_path / "notes")))
    assert "private" not in report(tmp_path, "--html", "-")


def test_where_the_page_goes(job):
    page = report(job, "--html", "-")
    for arguments, name in [
        (["--html", job], "report.html"),
        ([job, "--html"], "report.html"),
        ([job, "--html", job / "a.html"], "a.html"),
        (["--html", job / "b.html", job], "b.html"),
    ]:
        assert report(*arguments).endswith(f"The page is in {job / name}\n")
        assert (job / name).read_text() == page
        (job / name).unlink()
    assert "cannot write" in run(BUILT, "report", job, "--html", job / "no/c.html").stderr
    assert "would overwrite" in run(BUILT, "report", "--html", *job.glob("*.jsonl")).stderr


# The page may run no script, so one that frames it does the measuring.
FRAME = """<iframe src="report.html" width="420" height="900"></iframe><output></output><script>
onload = () => {
  const page = frames[0].document, box = (selector) => page.querySelector(selector).getBoundingClientRect();
  for (const details of page.querySelectorAll("details")) details.open = true;
  document.querySelector("output").textContent = JSON.stringify({
    title: page.title, text: page.body.innerText, scripts: page.scripts.length, images: page.images.length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    plot: box("polyline").height, used: box(".bar .used").width / box(".bar").width});
};</script>"""


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium: scripts/long-test-tools installs it")
def test_chromium_lays_it_out_on_a_narrow_screen(job):
    report(job, "--html")
    (job / "frame.html").write_text(FRAME)
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--allow-file-access-from-files",
    ]
    command = ["chromium", *options, f"--user-data-dir={job}/profile", "--dump-dom", job / "frame.html"]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(unescape(re.search("<output>(.*)</output>", dom)[1]))
    assert seen["title"].startswith("nanwatch: an Inf born in step 4")
    assert MARKUP in seen["text"] and (seen["scripts"], seen["images"], seen["overflow"]) == (0, 0, 0)
    assert seen["plot"] > 30 and seen["used"] == pytest.approx(66 / 80, abs=0.01)
