import json
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request

import pytest
from IPython.core.formatters import DisplayFormatter

import accelscope


def fetch(url, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers=headers)) as response:
        return response.read()


def shown(value):
    return DisplayFormatter().format(value)[0]


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urllib.parse.urlsplit(url).port)) == 0


def test_view_is_a_frame_on_a_viewer_with_the_profiles_options(job, monkeypatch):
    profile = accelscope.open("job", ranks=[1, 2], communication="-|flash")
    monkeypatch.chdir("/")
    with profile.view(height=300) as viewer:
        assert f'<iframe src="{viewer.url}"' in shown(viewer)["text/html"]
        while not json.loads(fetch(viewer.url + "api/status"))["isReady"]:
            pass
        assert [source["rank"] for source in json.loads(fetch(viewer.url + "api/layout"))["sources"]] == [
            1,
            2,
        ]
    assert not is_listening(viewer.url)


def test_a_port_is_taken_back_only_from_an_earlier_viewer(job):
    profile = accelscope.open(job)
    port = urllib.parse.urlsplit(profile.view().url).port
    with profile.view(port=port) as viewer:
        assert b"<script" in fetch(viewer.url)
    with (
        socket.create_server(("127.0.0.1", 0)) as other,
        pytest.raises(accelscope.Error, match="^cannot listen"),
    ):
        profile.view(port=other.getsockname()[1])


def test_a_diff_has_a_view_too(job):
    with accelscope.diff(job, job, ranks=1, steps=2).view() as viewer:
        while not (status := json.loads(fetch(viewer.url + "api/status")))["isReady"]:
            pass
        assert status["hasComparison"]


def test_a_proxy_gives_the_address_and_its_name_is_allowed(job):
    with accelscope.open(job).view(proxy="https://hub.example/user/me/proxy/{port}/") as viewer:
        port, token = viewer.url.removeprefix("https://hub.example/user/me/proxy/").split("/", 1)
        assert b"<script" in fetch(f"http://127.0.0.1:{port}/{token}", Host="hub.example")


def test_a_viewer_ends_when_python_is_killed(job):
    code = (
        "import accelscope, os; print(accelscope.open('job').view().url, flush=True); os.kill(os.getpid(), 9)"
    )
    url = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False).stdout
    assert url.startswith("http://127.0.0.1:")
    deadline = time.monotonic() + 60
    while is_listening(url):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_tables_and_reports_show_themselves_and_names_stay_text(job):
    profile = accelscope.open(job)
    page = shown(profile.sql("SELECT '<script>' AS \"<b>\""))["text/html"]
    assert "&lt;script&gt;" in page
    assert "<b>" not in page
    assert shown(profile.report())["text/plain"].strip() == str(profile.report()).strip()
