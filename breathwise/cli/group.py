"""Finds the subcommands, and turns the errors a user can mend into one message and exit status 2."""

from importlib import import_module
from typing import Any

import click

from breathwise import __version__
from breathwise.errors import InputError, install_advice
from breathwise.wording import printable

COMMANDS = (
    "demo", "probe", "emulate", "run", "check", "analyze", "watch", "breathe", "history", "dashboard",
    "label", "labels", "guide", "sessions", "train", "retrain", "evaluate", "explain", "export", "deploy",
    "service", "backup", "restore", "forget", "app",
)  # fmt: skip

EXTRA_BY_MODULE = {
    **dict.fromkeys(
        ("numba", "scipy", "sklearn", "skl2onnx", "onnx", "joblib", "matplotlib", "jinja2"), "train"
    ),
    **dict.fromkeys(("tensorflow", "keras", "tf2onnx"), "keras"),
    **dict.fromkeys(("dask", "distributed"), "cluster"),
    "amqtt": "demo",
    "aiohttp": "dashboard",
    "aioesphomeapi": "esphome",
}


class Refusal(click.ClickException):
    exit_code = 2

    def format_message(self) -> str:
        """A message may quote a name from a file, whose escape characters must not reach the terminal."""
        return "\n".join(printable(line) for line in self.message.split("\n"))


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"breathwise.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise Refusal(str(error)) from error
        except ModuleNotFoundError as error:
            extra = EXTRA_BY_MODULE.get((error.name or "").partition(".")[0])
            if extra is None:
                raise
            raise Refusal(f"this {install_advice(extra)}") from error
        except BrokenPipeError:
            raise  # click ends quietly when a pager or `head` closes the pipe
        except OSError as error:
            raise Refusal(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="breathwise")
def main() -> None:
    """Breathing and an explained emotional state from a Doppler radar, over MQTT.

    \b
    Example:
      breathwise demo --seconds 30
    """
