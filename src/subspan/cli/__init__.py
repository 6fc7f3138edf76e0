"""The `subspan` command."""

from subspan.cli.app import app


def main() -> None:
    app(prog_name="subspan")
