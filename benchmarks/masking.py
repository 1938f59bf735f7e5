"""How often ordinary text is masked by mistake, and what looking for secrets costs.

    python -m benchmarks.masking FILE…

Each file is JSON, which may be gzipped. Every distinct string in it counts as one text, and is read
with the key that it stands under. Each mask is printed, so that it can be judged.
"""

import argparse
import gzip
import json
import time
from collections.abc import Iterator
from pathlib import Path

from memtrove.screening import secrets


def strings(value: object, label: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield value, label
    elif isinstance(value, list):
        for each in value:
            yield from strings(each, label)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from strings(each, key)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    texts: dict[str, str] = {}
    for path in parser.parse_args().files:
        data = path.read_bytes()
        texts.update(strings(json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)))
    started = time.process_time()
    found = {text: list(secrets.find(text, label=label)) for text, label in texts.items()}
    seconds, characters = time.process_time() - started, sum(map(len, texts))
    for text, masks in found.items():
        for kind, start, end in masks:
            print(f"{kind}: {text[max(0, start - 50) : start]!r} {text[start:end][:60]!r}")
    print(
        f"{sum(map(bool, found.values()))} of {len(texts):,} texts ({characters:,} characters) "
        f"are masked. Looking took {1e9 * seconds / characters:.0f} µs for 1,000 characters."
    )


if __name__ == "__main__":
    main()
