"""What the tests of imports share."""

from memtrove.model.limits import Limits
from memtrove.model.policies import BUILT_IN
from memtrove.transfer import readers
from memtrove.transfer.readers import Found, Problem, Records, Source


def saved(folder, data, name="file"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def detect(path):
    with readers.opened(Source(path, str(path)), None) as (_, format):
        return format


def read(path, *, format=None, limits=None, types=(), encoding=None):
    """The records and problems of a file or a folder, without a store."""
    results = []
    with readers.opened(Source(path, str(path), encoding=encoding), format) as (files, format):
        for file in files:
            records = Records(file, limits or Limits(), {*BUILT_IN, *types})
            results += [file] if isinstance(file, Problem) else readers.read(format, records)
    return results


def outcome(path, **options):
    """The records, and the problems as a mapping from line to message."""
    results = read(path, **options)
    problems = [(each.line, each.message) for each in results if isinstance(each, Problem)]
    return [each for each in results if isinstance(each, Found)], dict(problems)


def fields(path, **options):
    """The fields of a file that must have no problem."""
    found, problems = outcome(path, **options)
    assert problems == {}
    return [each.fields for each in found]


def contents(found):
    return [(each.fields if isinstance(each, Found) else each)["content"] for each in found]


def live(store):
    return sorted(memory.content for memory in store.list())


def counts(report):
    """Those that are not zero."""
    names = "added", "replaced", "retired", "already_there"
    all_ = {name: getattr(report, name) for name in names} | {"problems": len(report.problems)}
    return {name: count for name, count in all_.items() if count}
