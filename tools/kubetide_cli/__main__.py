"""Starts the `kubetide` command."""

import atexit
import gc
import os


def start() -> None:
    # A sixth of a short command goes on looking for garbage among new classes, and on freeing them at the end.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Or pydantic reads the entry points of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from kubetide_cli.main import main

    main()


if __name__ == "__main__":
    start()
