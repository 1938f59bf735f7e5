"""The figures of one run, as tables and as a plot."""

import contextlib

NAMES = {
    "memtrove": "memtrove, turns in threads",
    "facts": "memtrove, separate facts",
    "small": "memtrove, turns in threads",
    "million": "memtrove, turns in threads",
    "model": "memtrove, with the real model",
    "graph": "memtrove, with hnswlib",
    "deferring": "memtrove, embedding deferred",
    "no-model": "memtrove, no model",
    "reopening": "memtrove, opened and closed for each add",
    "lancedb": "LanceDB, hybrid",
    "chroma": "Chroma, vectors only",
    "langgraph": "LangGraph SqliteStore, vectors only",
    "mem0": "mem0, vectors only",
}
TIMES = {
    "Search p50": "search p50",
    "Search, slowest": "search slowest",
    "Filtered p50": "filtered p50",
    "Filtered, slowest": "filtered slowest",
    "Add p50": "add p50",
    "Add, mean": "add mean",
    "Add, slowest": "add slowest",
}
COSTS = {
    "Bulk load, s": "load_seconds",
    "Its peak, MB": "load_peak",
    "Opening, s": "open_seconds",
    "Warm, s": "warm_seconds",
    "Peak in search, MB": "peak",
    "Own memory, MB": "own",
    "Disk, MB": "disk",
    "Agreement": "agreement search",
    "Filtered": "agreement filtered",
}
# What is compared, the figure above the line, the one below it, and the most that we aim for.
RATIOS = (
    ("Hybrid search, to LanceDB's", "memtrove search p50", "lancedb search p50", 0.5),
    ("The same among separate facts", "facts search p50", "lancedb search p50", 0.5),
    ("With a filter that keeps a tenth", "memtrove filtered p50", "lancedb filtered p50", 0.3),
    ("The same among separate facts", "facts filtered p50", "lancedb filtered p50", 0.3),
    ("Bulk load, to LanceDB's", "memtrove load_seconds", "lancedb load_seconds", 1.0),
    ("The same of separate facts", "facts load_seconds", "lancedb load_seconds", 1.0),
    ("Bulk load of a million, to the usual", "million load_seconds", "memtrove load_seconds", 12),
    ("Among a million, slowest to median", "million search slowest", "million search p50", 30),
    ("One durable add, to LanceDB's", "memtrove add mean", "lancedb add mean", 0.6),
    ("Size on disk, to LanceDB's", "memtrove disk", "lancedb disk", 1.5),
    ("A cold `context`, to imports", "memtrove cold context p50", "memtrove cold imports p50", 2.5),
    ("A cold `hook`, to imports", "memtrove cold hook p50", "memtrove cold imports p50", 2.5),
    ("A deferred add, to one with no model", "deferring add p50", "no-model add p50", 1.5),
    ("Search, to a tenth of the size", "memtrove search p50", "small search p50", 2),
    ("Search among a million, to the usual size", "million search p50", "memtrove search p50", 2),
)


def tables(figures):
    ratios = _table(["Ratio", "Figures", "Result", "Target", "Met"], _ratios(figures))
    return "\n\n".join([_by_store(figures, TIMES), _by_store(figures, COSTS), ratios])


def plot(figures, path):
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    rows = [row for row in NAMES if {"search", "add"} <= figures.get(row, {}).keys()][::-1]
    labels = [f"{NAMES[row]} ({figures[row]['size']:,})" for row in rows]
    colours = ["#1b6ca8" if label.startswith("memtrove") else "#aab2ba" for label in labels]
    panels = {"Search, median": "search p50", "Filtered, median": "filtered p50", "Add": "add mean"}
    figure, axes = pyplot.subplots(1, 3, figsize=(11, 3.4), sharey=True, layout="constrained")
    for axis, (title, key) in zip(axes, panels.items(), strict=True):
        values = [_at(figures, f"{row} {key}") for row in rows]
        axis.bar_label(axis.barh(labels, values, color=colours), map(_round, values), padding=3)
        axis.set(title=title, xscale="log", xlabel="milliseconds", xlim=(0.5, 5 * max(values)))
        axis.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def _by_store(figures, columns):
    rows = []
    for row in (row for row in NAMES if row in figures):
        if any(cells := [_cell(figures[row], path) for path in columns.values()]):
            rows.append([NAMES[row], f"{figures[row]['size']:,}", *cells])
    return _table(["Store", "Memories", *columns], rows)


def _cell(figures, path):
    with contextlib.suppress(KeyError):  # it was not measured
        value = _at(figures, path)
        return f"{value:.3f}" if path.startswith("agreement") else _round(value)
    return ""


def _ratios(figures):
    for name, above, below, most in RATIOS:
        with contextlib.suppress(KeyError):  # a row or a phase that was left out
            ours, theirs = _at(figures, above), _at(figures, below)
            ratio, both = ours / theirs, f"{_round(ours)} / {_round(theirs)}"
            yield name, both, f"{ratio:.2f}", f"≤ {most}", _met(ratio <= most)


def _at(figures, path):
    for key in path.split():
        figures = figures[key]
    return figures


def _met(condition):
    return "yes" if condition else "**no**"


def _round(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _table(names, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (names, ["---"] * len(names), *rows))
