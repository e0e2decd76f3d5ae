"""The model's logs."""

import time
from pathlib import Path


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._last: dict[str, str] = {}

    def write(self, message: str) -> None:
        with self._path.open("a", encoding="utf-8") as log:
            log.write(f"{time.strftime('%H:%M:%S')} {message}\n")

    def note(self, subject: str, message: str) -> None:
        """For a state that lasts: written only when it differs from the last note on that subject."""
        if self._last.get(subject) != message:
            self._last[subject] = message
            self.write(message)
