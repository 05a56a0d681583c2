"""The dashboard as a Home Assistant app, behind a stand-in ingress on loopback."""

import os

import pytest
from playwright.sync_api import expect

from tests.dashboard.chain import click, follow
from tests.dashboard.examples import publish, reading
from tests.dashboard.ingress import PATH, SUPERVISOR, Ingress
from tests.dashboard.served import Dashboard
from tests.dashboard.stand_in import StandIn


@pytest.fixture
def app(broker, start):
    return start(Dashboard(broker, env={**os.environ, "BREATHWISE_DASHBOARD_INGRESS_FROM": SUPERVISOR}))


def test_every_tab_works_in_the_frame_and_no_other_address_is_served(page, broker, app, start, tmp_path):
    device, ingress = start(StandIn(broker, tmp_path, person="Ada")), start(Ingress(app.port))
    page.goto(ingress.url)
    frame = page.frame_locator("iframe")
    expect(frame.get_by_role("heading", level=1)).to_have_text("desk")
    publish(device, "state", reading(person="Ada"))
    expect(frame.locator("#rate")).to_have_text("19.4")
    click(frame, "Pause")
    expect(frame.locator("#answer")).to_have_text("Pause is done.")

    follow(frame, "History")
    with page.expect_download() as download:
        follow(frame, "Download CSV")
    assert "measured_s" in download.value.path().read_text()
    follow(frame, "Models")
    expect(frame.get_by_role("region", name="Ada")).to_be_visible()
    assert ingress.strays == []

    as_if_forwarded = {"X-Forwarded-For": SUPERVISOR, "X-Ingress-Path": PATH}
    assert app.statuses({}) == app.statuses(as_if_forwarded) == {403}
    assert app.status("/healthz") == 200
