"""`breathwise demo`"""

import signal
from contextlib import suppress

import click

from breathwise.cli.options import NumberRange


@click.command()
@click.option("--seconds", type=NumberRange(0, 1e6, min_open=True), help="Stop after this long.")
def demo(seconds: float | None) -> None:
    """See it work without hardware: a simulated radar, the real daemon and a broker on loopback.

    \b
    Example:
      breathwise demo --seconds 30
    """
    from breathwise.dashboard.terminal import follow_readings, reading_line
    from breathwise.demo.person import SPEED
    from breathwise.demo.stage import DEVICE, PAST_DAYS, staged
    from breathwise.messages.broker import BrokerSettings

    click.echo(
        f"A simulated person breathes, calm and stressed in turn, {SPEED} times faster than real time.\n"
        "They follow the dashboard's breathing exercise and set-up check, in real time.\n"
        f"The {PAST_DAYS} days of history before now are made up."
    )
    # Whatever ends the demo does so as Ctrl-C does, which stops its programs too.
    for signal_number in (signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        signal.signal(signal_number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), staged() as stage:
        dashboard = stage.dashboard_url or "install the 'dashboard' extra to have one"
        click.echo(
            f"Broker:    {stage.broker_url}\nDashboard: {dashboard}\nCtrl-C stops. Received over MQTT:\n"
        )
        signal.setitimer(signal.ITIMER_REAL, seconds or 0)
        for reading in follow_readings(BrokerSettings(broker=stage.broker_url), DEVICE):
            click.echo(reading_line(reading))
