"""Starts the `kubetide` command."""

import atexit
import gc


def start() -> None:
    # A sixth of a short command goes on looking for garbage among new classes, and on freeing them at the end.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from kubetide_cli.main import main

    main()


if __name__ == "__main__":
    start()
