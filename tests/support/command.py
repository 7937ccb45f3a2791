"""Run the command as a user does, without the cost of a new process."""

from pathlib import Path

from click.testing import CliRunner

from onefold.cli.main import cli


def onefold(*args, exit_code=0, stdin=None):
    result = CliRunner().invoke(cli, list(map(str, args)), input=stdin, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
