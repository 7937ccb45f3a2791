"""Run the manual's commands, and write its generated pages.

`python -m tests.support.manual` brings every page up to date; the tests fail while one is not.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from onefold.cli.main import cli
from onefold.manifest.json_schema import json_schema

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"^```(console|python run)\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)


def with_real_output(page):
    """The page with what its `console` commands print. `python run` blocks must succeed."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        root = folder = Path(scratch)
        shutil.copytree(
            ROOT / "examples", root / "examples", ignore=shutil.ignore_patterns(".onefold")
        )

        def run(command, **options):
            return subprocess.run(
                command,
                cwd=folder,
                env=os.environ | {"PATH": path, "XDG_CACHE_HOME": str(root / ".cache")},
                encoding="utf-8",
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                stdin=subprocess.DEVNULL,
                **options,
            )

        def rerun(block):
            nonlocal folder
            if block[1] != "console":
                folder = root
                done = run([sys.executable, "-c", block[2]])
                assert done.returncode == 0, done.stdout
                return block[0]
            transcript = ""
            for command in _COMMAND.findall(block[2]):
                transcript += f"$ {command}\n"
                if command.startswith("cd "):
                    folder = (root if command.startswith("cd examples") else folder) / command[3:]
                else:
                    transcript += run(command, shell=True).stdout
            return f"```console\n{transcript}```\n"

        return _BLOCK.sub(rerun, page.read_text("utf-8"))


def _help(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **cli.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from _help(command.get_command(context, child), child, context)


def generated():
    opening = (
        "# Commands\n\nData goes to stdout, and messages to stderr. The exit status is 0 when"
        " done, "
        "1 for a refusal that\nchanged nothing, and 2 for wrong usage. This page is generated from "
        "the commands' help.\n"
    )
    return {
        ROOT / "docs/commands.md": "\n".join([opening, *_help(cli, "onefold")]),
        ROOT / "docs/manifest.schema.json": json.dumps(json_schema(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for target, text in generated().items():
        target.write_text(text, "utf-8")
    for target in map(Path, sys.argv[1:] or PAGES):
        target.write_text(with_real_output(target), "utf-8")
