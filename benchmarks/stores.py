"""The stores that the recall benchmark and the fit search: each sample's, made once."""

import contextlib
import json
import sys
import tempfile
import uuid
from pathlib import Path

import attrs

from benchmarks import tracks
from benchmarks.embeddings import CachingEmbedder
from memtrove import MemoryStore
from memtrove.embedders.onnx import DEFAULT_MODEL, OnnxEmbedder
from memtrove.testing import FakeClock


def add_options(parser):
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE", help="labelled data")
    parser.add_argument("--tracks", nargs="+", metavar="NAME", help="default: all in the files")
    parser.add_argument("--most", type=int, metavar="N", help="the most stores of each track")
    for part in ("stores", "questions"):
        parser.add_argument(f"--{part}", type=_slice, default=":", help="a slice, such as 1::2")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="an OnnxEmbedder's id")
    parser.add_argument("--no-model", nargs="+", default=(), metavar="TRACK", help="don't embed")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep vectors and stores here")
    parser.add_argument("--store", metavar="URL", help="use this database and not folders")


def _slice(text):
    return slice(*(int(part) if part else None for part in text.split(":")))


@attrs.frozen
class Filled:
    """A store that holds a sample. *evidence* is what each of its ids stands for."""

    track: str
    number: int
    of: int
    """How many stores the track has."""
    sample: tracks.Sample
    evidence: dict[str, set[str]]
    _location: object
    _project: str
    embedder: object
    """`None` if the store has no vectors."""

    @property
    def modes(self):
        """With the model and without it, as far as the store can be searched so."""
        return (True, False) if self.embedder else (False,)

    def open(self, *, model=True, **options):
        """A handle whose clock stands at the time of the sample's first question."""
        return MemoryStore.open(
            self._location,
            project=self._project,
            embedder=self.embedder if model else None,
            clock=FakeClock(self.sample.questions[0].asked_at),
            **options,
        )


def each(options):
    """A filled store for each sample of the tracks that *options* name."""
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    embedder = CachingEmbedder(
        OnnxEmbedder(options.model), options.keep and options.keep / "vectors.db"
    )
    for track, samples in tracks.read(options.paths).items():
        if options.tracks and track not in options.tracks:
            continue
        asked = [sample for sample in samples if sample.questions][: options.most]
        for number, whole in list(enumerate(asked))[options.stores]:
            sample = attrs.evolve(whole, questions=whole.questions[options.questions])
            print(f"{track} {number + 1}", end="\r", file=sys.stderr)
            with _place(options, f"{track}-{number}") as (location, project, index):
                model = None if track in options.no_model else embedder
                filled = Filled(track, number, len(asked), sample, {}, location, project, model)
                if not index.exists():
                    with filled.open() as store:
                        index.write_text(json.dumps(sample.fill(store), default=sorted))
                evidence = {id: set(cited) for id, cited in json.loads(index.read_text()).items()}
                yield attrs.evolve(filled, evidence=evidence)


@contextlib.contextmanager
def _place(options, name):
    """A location, a project in it, and the file for its evidence. Only kept ones remain."""
    with tempfile.TemporaryDirectory() as scratch:
        if not options.store:
            folder = (options.keep or Path(scratch)) / name
            yield folder, "default", folder.with_name(f"{name}.json")
            return
        project = f"recall-{uuid.uuid4().hex}"
        try:
            yield options.store, project, Path(scratch, "evidence.json")
        finally:
            with MemoryStore.open(options.store, project=project, embedder=None) as store:
                store.purge_project(project)
