"""The `subspan` command."""

import gc

from subspan.cli.app import app


def main() -> None:
    # Imports make objects by the hundred thousand and free none. Searching all those for cycles, as they come
    # and again at exit, would take a fifth of a short command's time. Young cycles are still collected.
    gc.set_threshold(2000, 10, 1000)
    try:
        app(prog_name="subspan")
    finally:
        gc.freeze()
