import json
import threading
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from django import db
from django.core.servers.basehttp import WSGIRequestHandler, WSGIServer
from django.core.wsgi import get_wsgi_application

from core import tokens
from portal import cli
from tests import estate as estates
from tests.provisioning.conftest import clock, lab, long_leases, site, site_of  # noqa: F401
from tests.support import run_jobs


@pytest.fixture
def estate(db):
    return estates.build()


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def server(transactional_db):
    """The portal on loopback. `between` runs before each request, and at first plays the worker."""
    application = get_wsgi_application()
    portal = SimpleNamespace(between=run_jobs, loses_reply=lambda path: False)

    def serve(environ, start_response):
        portal.between()
        if not portal.loses_reply(environ["PATH_INFO"]):
            return application(environ, start_response)
        application(environ, lambda *_: None).close()
        start_response("504 Gateway Timeout", [("Content-Length", "0")])
        return []

    def run():
        listener.serve_forever(poll_interval=0.01)
        db.connections.close_all()

    with WSGIServer(("127.0.0.1", 0), _Quiet) as listener:
        listener.set_app(serve)
        thread = threading.Thread(target=run)
        thread.start()
        portal.url = f"http://127.0.0.1:{listener.server_port}"
        yield portal
        listener.shutdown()
        thread.join()


class Pipeline:
    """Runs the commands with somebody's token, on a file of its own."""

    def __init__(self, url, token, file):
        self.environment, self.file = {"DROPLESS_URL": url, "DROPLESS_TOKEN": token}, file

    def run(self, *arguments):
        return CliRunner().invoke(cli.main, arguments, env=self.environment, catch_exceptions=False)

    def export(self, *name):
        assert self.run("export", *name, "-o", str(self.file)).exit_code == 0
        return self.file.read_text()

    def edit(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))

    def ask(self, verb, *options):
        """The exit code, and the JSON that was printed."""
        done = self.run(verb, str(self.file), "--json", *options)
        return done.exit_code, json.loads(done.stdout)


@pytest.fixture
def pipeline_of(server, tmp_path):
    def make(actor, **scope):
        token = tokens.create(actor, **scope)[1]
        return Pipeline(server.url, token, tmp_path / f"{len(list(tmp_path.iterdir()))}-{actor.name}.yaml")

    return make
