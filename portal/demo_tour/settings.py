"""The product's settings, with the tour's pages and its banner."""

from pathlib import Path
from typing import Any

from portal.settings import *  # noqa: F403
from portal.settings import web

ROOT_URLCONF = "portal.demo_tour.urls"
_pages: dict[str, Any] = web.TEMPLATES[0]
_pages["DIRS"].insert(0, Path(__file__).with_name("templates"))
_pages["OPTIONS"]["context_processors"].append("portal.demo_tour.views.banner")
