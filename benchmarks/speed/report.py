"""The figures of one run, as tables and as a plot."""

import contextlib

NAMES = {
    "memtrove": "memtrove, hybrid",
    "memtrove-threads": "memtrove, hybrid, in threads",
    "memtrove-small": "memtrove, hybrid",
    "memtrove-model": "memtrove, with the real model",
    "floor": "Bare SQLite + tantivy + hnswlib",
    "lancedb": "LanceDB, hybrid",
    "lancedb-plain": "LanceDB, no index on the tag",
    "chroma": "Chroma, vectors only",
    "langgraph": "LangGraph SqliteStore, vectors only",
    "mem0": "mem0, vectors only",
}

# What is compared, the figure above the line, those summed below it, and the most allowed.
TARGETS = (
    ("Hybrid search, to LanceDB's", "memtrove search p50", ["lancedb search p50"], 0.5),
    ("The same in threads", "memtrove-threads search p50", ["lancedb search p50"], 1),
    ("Filtered search, to LanceDB's", "memtrove filtered p50", ["lancedb filtered p50"], 0.3),
    ("The same, no index on its tag", "memtrove filtered p50", ["lancedb-plain filtered p50"], 0.3),
    ("One durable add, to LanceDB's", "memtrove add mean", ["lancedb add mean"], 0.6),
    ("The same over a tenth more", "memtrove sustained mean", ["lancedb add mean"], 0.6),
    (
        "Add then search, to the two alone",
        "memtrove alternating mean",
        ["memtrove add mean", "memtrove search mean"],
        1.5,
    ),
    ("Bulk load, to Chroma's", "memtrove load_seconds", ["chroma load_seconds"], 1),
    ("New process, to `import chromadb`", "memtrove cold_start", ["chroma cold_start"], 0.5),
    ("Search, to a tenth of the size", "memtrove search p50", ["memtrove-small search p50"], 2),
    ("Add, to a tenth of the size", "memtrove add mean", ["memtrove-small add mean"], 1.5),
)
MOST_MEGABYTES = 600
LEAST_AGREEMENT = 0.95


def tables(figures):
    timings = _table(
        "Store|Memories|Search p50|p99|Filtered p50|p99|Add mean|p50|p99|Bulk load, s|Peak MB",
        [_timings(NAMES[row], figures[row]) for row in NAMES if row in figures],
    )
    return f"{timings}\n\n{_table('Work|Figures|Result|Target|Met', list(_targets(figures)))}"


def plot(figures, path):
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    rows = [row for row in NAMES if row in figures and not row.endswith(("small", "plain"))][::-1]
    labels = [f"{NAMES[row]} ({figures[row]['size']:,})" for row in rows]
    colours = ["#1b6ca8" if row.startswith("memtrove") else "#aab2ba" for row in rows]
    panels = {"Search, median": "search p50", "Filtered, median": "filtered p50", "Add": "add mean"}
    figure, axes = pyplot.subplots(1, 3, figsize=(11, 3.4), sharey=True, layout="constrained")
    for axis, (title, key) in zip(axes, panels.items(), strict=True):
        values = [_at(figures, f"{row} {key}") for row in rows]
        axis.bar_label(axis.barh(labels, values, color=colours), map(_round, values), padding=3)
        axis.set(title=title, xscale="log", xlabel="milliseconds", xlim=(0.1, 5 * max(values)))
        axis.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def _timings(name, row):
    times = [row[work][which] for work in ("search", "filtered") for which in ("p50", "p99")]
    times += [row["add"][which] for which in ("mean", "p50", "p99")]
    return [name, f"{row['size']:,}", *map(_round, [*times, row["load_seconds"], _peak(row)])]


def _targets(figures):
    for name, above, below, most in TARGETS:
        with contextlib.suppress(KeyError):  # a row that was left out
            ours, theirs = _at(figures, above), sum(_at(figures, key) for key in below)
            ratio, both = ours / theirs, f"{_round(ours)} / {_round(theirs)}"
            yield name, both, f"{ratio:.2f} ×", f"≤ {most} ×", _met(ratio <= most)
    if row := figures.get("memtrove"):
        peak, most = _peak(row), MOST_MEGABYTES
        yield "Peak resident memory", "", f"{peak:.0f} MB", f"≤ {most} MB", _met(peak <= most)
        for which, share in row["agreement"].items():
            name, least = f"Agreement with exact search, {which}", LEAST_AGREEMENT
            yield name, "", f"{share:.3f}", f"≥ {least}", _met(share >= least)


def _peak(row):
    return max(value for name, value in row.items() if name.endswith("_megabytes"))


def _at(figures, path):
    for key in path.split():
        figures = figures[key]
    return figures


def _met(condition):
    return "yes" if condition else "**no**"


def _round(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _table(header, rows):
    names = header.split("|")
    return "\n".join(f"| {' | '.join(row)} |" for row in (names, ["---"] * len(names), *rows))
