"""Pages as headless Chromium lays them out."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import bayescompare as bc

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]

# A report runs no script, so a second page holds it in frames of a desktop's and a phone's size.
PROBE = """<meta charset="utf-8">
<iframe style="width: 1280px; height: 800px" srcdoc="REPORT"></iframe>
<iframe style="width: 375px; height: 800px" srcdoc="REPORT"></iframe>
<script>
onload = () => {
  const facts = [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    const all = selector => [...page.querySelectorAll(selector)];
    all("details").forEach(fold => fold.open = true);
    const zoom = ({a, b}) => Math.hypot(a, b);
    const size = text => parseFloat(text.style.fontSize) * zoom(text.getScreenCTM());
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      ranking_ends: page.querySelector(".intervals").getBoundingClientRect().bottom,
      foreign: all("script, img, iframe, link, [src]").length,
      outward: all("a").filter(link => !page.querySelector(link.getAttribute("href"))).length,
      smallest: Math.min(...all("svg text").map(size)),
      plotted: all("svg text").map(text => text.textContent),
      text: page.body.innerText,
    };
  });
  document.body.innerHTML = "<pre></pre>";
  document.querySelector("pre").textContent = JSON.stringify(facts);
};
</script>"""


def chromium(path, *arguments):
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={path.parent / 'profile'}", *arguments, path.as_uri()]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout


def lay_out(result, folder):
    report = bc.write_report(result, folder / "report.html")
    assert report.stat().st_size < 5e6
    probe = folder / "probe.html"
    probe.write_text(PROBE.replace("REPORT", html.escape(report.read_text("utf-8"))), "utf-8")
    found = re.search(r"<pre>(.*)</pre>", chromium(probe, "--dump-dom"), re.DOTALL)
    desktop, phone = json.loads(html.unescape(found[1]))
    for screen in (desktop, phone):
        assert (screen["overflow"], screen["foreign"], screen["outward"]) == (0, 0, 0)
        assert screen["smallest"] >= 7
        assert not re.search(r"\bnan\b", screen["text"])
    assert desktop["ranking_ends"] < 800
    return desktop


def test_users_text_stays_text(binary, hostile, tmp_path):
    desktop = lay_out(binary, tmp_path)
    assert desktop["text"].count("Predicting <i>y</i>") == 1
    assert all(name in desktop["text"] for name in hostile)
    assert set(hostile[1:4]) <= set(desktop["plotted"])


def test_a_regression_reads_on_both_screens_and_prints(regression, tmp_path):
    assert regression[2].findings[0] in lay_out(regression[2], tmp_path)["text"]
    chromium(tmp_path / "report.html", f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 4 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 25


def test_eleven_classes(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(165) % 11
    X = rng.normal(size=(11, 3))[y] * 2 + rng.normal(size=(165, 3))
    models = {"logistic-l2": bc.LogisticRegression(), "gnb2": bc.NaiveBayes(variance="shared")}
    result = bc.compare(X, [f"a rather long class name {label}" for label in y], models)
    assert "11 classes" in lay_out(result, tmp_path)["text"]


def test_five_hundred_columns(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 500))
    result = bc.compare(X, 5 * X[:, 0] + rng.normal(size=40), {"ridge": bc.LinearRegression()})
    assert "The 12 of 500 that matter most" in lay_out(result, tmp_path)["text"]
