import json
import os
from ipaddress import ip_address
from urllib.parse import urlencode

import pytest

from breathwise.dashboard.access import TOKEN_VARIABLE, DirectAccess, choose_access, read_token
from breathwise.dashboard.listening import Endpoint
from breathwise.errors import InputError
from tests.dashboard.served import PAUSE, REQUESTS, TOKEN, Dashboard
from tests.support.broker import Broker
from tests.support.processes import breathwise


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture(scope="module")
def plain(broker):
    with Dashboard(broker) as dashboard:
        yield dashboard


@pytest.fixture(scope="module")
def locked(broker):
    environment = {**os.environ, TOKEN_VARIABLE: TOKEN}
    with Dashboard(broker, "--allow-host", "Radar.example", env=environment) as dashboard:
        yield dashboard


def sign_in(dashboard, token):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    with dashboard.open("/sign-in", urlencode({"token": token}), form) as response:
        return response.getheader("Set-Cookie")


@pytest.mark.parametrize("host", ["127.0.0.1:8421", "localhost:9000", "[::1]:8421"])
def test_the_page_is_served_under_any_loopback_name_and_port(plain, host):
    assert plain.statuses({"Host": host, "Origin": f"http://{host}"}) == {200}


@pytest.mark.parametrize(
    "host", ["evil.example", "localhost.evil.example", "evil.example@localhost", "localhost:x", "[", ""]
)
def test_a_foreign_host_is_refused(plain, host):
    assert plain.statuses({"Host": host}) <= {400, 403}


@pytest.mark.parametrize("origin", ["http://evil.example", "null", "http://127.0.0.1:1"])
def test_a_foreign_origin_is_refused(plain, origin):
    assert plain.statuses({"Origin": origin}) == {403}


def test_another_site_may_link_to_the_page_and_no_more(plain):
    elsewhere = {"Sec-Fetch-Site": "cross-site"}
    assert [plain.status(path, body, elsewhere) for path, body in REQUESTS] == [200, 403, 403, 403]
    assert plain.status("/command", PAUSE, {"Content-Type": "text/plain"}) == 415


@pytest.mark.parametrize("path", ["/", "/missing"])
def test_every_answer_forbids_framing_and_foreign_content(plain, path):
    with plain.open(path) as response:
        policy = response.getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_only_the_pages_own_files_are_served(plain):
    assert plain.status("/static/../server.py") in (403, 404)


def test_without_the_token_nothing_is_served(locked):
    assert locked.statuses({}) == {401}
    assert sign_in(locked, TOKEN[:-1]) is None
    for guess in ("", "é", "0" * 64):
        assert locked.statuses({"Cookie": f"breathwise-{locked.port}={guess}"}) == {401}


def test_the_token_earns_a_cookie_that_does_not_hold_it(locked):
    cookie = sign_in(locked, TOKEN)
    assert "HttpOnly" in cookie
    assert "horse" not in cookie + locked.output + locked.log
    signed_in = {"Cookie": cookie.partition(";")[0]}
    assert locked.statuses(signed_in) == {200}
    assert locked.statuses({**signed_in, "Host": f"radar.example:{locked.port}"}) == {200}
    assert locked.statuses({**signed_in, "Host": f"evil.example:{locked.port}"}) == {403}
    assert locked.statuses({**signed_in, "Origin": "http://evil.example"}) == {403}


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.7"])
def test_any_address_but_loopback_needs_a_token(address):
    with pytest.raises(InputError, match="needs a token"):
        DirectAccess(Endpoint(address, ip_address(address), 8421), None, ())


def test_a_proxys_name_needs_a_token(broker):
    flags = ("--broker", broker.url, "--listen", "127.0.0.1:0", "--allow-host", "radar.example")
    done = breathwise("dashboard", *flags, status=2)
    assert "needs a token" in done.stderr
    assert not done.stdout


def test_a_health_check_needs_no_token_and_learns_nothing_of_any_device(locked):
    with locked.open("/healthz") as response:
        assert (response.status, json.load(response)) == (200, {"broker_connected": True})


@pytest.mark.parametrize(
    ("token", "hosts", "supervisor", "complaint"),
    [
        (TOKEN.encode(), (), "127.0.0.2", "takes no token"),
        (None, ("radar.example",), "127.0.0.2", "no --allow-host"),
        (None, (), "supervisor", "IP address"),
    ],
)
def test_ingress_takes_an_address_and_no_other_way_in(token, hosts, supervisor, complaint):
    with pytest.raises(InputError, match=complaint):
        choose_access(Endpoint.parse("127.0.0.1:0"), token, hosts, supervisor)


def test_a_token_file_may_end_in_a_line_break_but_not_be_short(tmp_path):
    path = tmp_path / "token"
    path.write_text(f"{TOKEN}\r\n")
    assert read_token(path) == TOKEN.encode()
    path.write_text("1234\n")
    with pytest.raises(InputError, match="too short"):
        read_token(path)


@pytest.mark.parametrize(
    "text", ["8421", ":8421", "127.0.0.1", "127.0.0.1:99999", "http://127.0.0.1:1", "::1:80"]
)
def test_a_malformed_address_is_explained(text):
    with pytest.raises(InputError, match="write HOST:PORT"):
        Endpoint.parse(text)


def test_a_port_in_use_is_explained(plain):
    with pytest.raises(InputError, match="already in use"):
        Endpoint.parse(f"127.0.0.1:{plain.port}").listen()
