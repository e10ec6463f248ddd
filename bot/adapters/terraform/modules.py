"""The packaged modules, on disk."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from bot.adapters.terraform import offered
from bot.core import assets
from bot.core.errors import RunwayError
from bot.core.stacks.render import OFFERED_FOLDER, Stack
from bot.runtime import files
from bot.runtime.locks import locked


def unpack(home: Path) -> Path:
    """To a path named by the content, so that two releases can share a home.

    Whatever differs there is put right in place, as a running Terraform may be reading the rest.
    """
    folder = home / "modules" / assets.modules_digest()
    with locked(home / "modules" / "lock"):
        for inner, entries in _listings().items():
            files.make_folder(folder / inner)
            for stray in {path.name for path in (folder / inner).iterdir()} - entries:
                files.remove(folder / inner / stray)
        for name, content in assets.module_files().items():
            files.put(folder / name, content)
    return folder


def export(stack: Stack, folder: Path) -> None:
    """The stack as ordinary Terraform that needs nothing outside `folder`."""
    main = folder / "main.tf"
    first_line = stack.source.partition("\n")[0].encode()
    try:
        if main.exists() and not main.read_bytes().startswith(first_line):
            raise RunwayError(f"{main} was not rendered by Runway, so it is left alone. Choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        main.write_text(stack.source, encoding="utf-8")
        if stack.module:
            _write(folder / "modules", f"{stack.module}/")
        if stack.offered:
            offered.write(stack.offered.code, folder / OFFERED_FOLDER)
    except OSError as error:
        raise RunwayError(f"Cannot write {folder}: {error.strerror}.") from None


@cache
def types_of(module: str | None) -> frozenset[str]:
    """The provider's resource and data source types that a module declares."""
    return frozenset(
        found.decode()
        for name, content in assets.module_files().items()
        if name.startswith(f"{module}/")
        for found in re.findall(rb'^(?:resource|data|ephemeral) "(\w+)"', content, re.MULTILINE)
    )


@cache
def _listings() -> dict[Path, set[str]]:
    """What each folder holds, outermost first."""
    entries = defaultdict(set)
    for file in map(Path, assets.module_files()):
        for path in (file, *file.parents[:-1]):
            entries[path.parent].add(path.name)
    return dict(sorted(entries.items()))


def _write(folder: Path, prefix: str) -> None:
    for name, content in assets.module_files().items():
        if name.startswith(prefix):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
