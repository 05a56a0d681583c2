"""The `breathwise` commands, run in the test's own process."""

from click.testing import CliRunner

from breathwise.cli import main


def run(*arguments, status=0, **options):
    """Check the exit status, and return all that the command printed."""
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert done.exit_code == status, done.output
    return done.output
