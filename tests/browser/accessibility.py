"""Runs axe-core in a page. AXE_SCRIPT names its `axe.min.js`, which is not part of this repository."""

import os
from pathlib import Path

import pytest

_RUN = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  return violations
    .filter((rule) => ["serious", "critical"].includes(rule.impact))
    .map((rule) => `${rule.id}: ${rule.nodes.slice(0, 3).map((node) => node.html.slice(0, 160)).join(" | ")}`);
}"""


def expect_accessible(page):
    """Fail on a serious or critical violation. Without the script the test skips, so call this last."""
    if "AXE_SCRIPT" not in os.environ:
        pytest.skip("AXE_SCRIPT is not set")
    page.wait_for_load_state()
    # Evaluated, since the content security policy would refuse a script tag.
    if not page.evaluate("'axe' in window"):
        page.evaluate(Path(os.environ["AXE_SCRIPT"]).read_text())
    violations = page.evaluate(_RUN)
    assert violations == [], f"{page.url}: {violations}"
