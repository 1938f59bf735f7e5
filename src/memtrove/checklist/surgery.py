"""Read and change the steps and the summary in a task's Markdown.

A step is one line: what is indented below it is not its text, and outlives it. The summary runs
from `## Summary` to the next heading of that level or above, or to the first steps below it.

In Markdown a line's meaning depends on its neighbours. So each operation proposes rewrites,
the least intrusive first, and keeps the first that reads back as intended.

A caller's text cannot add steps or shift indices: a step's line breaks become spaces, and
checkboxes and headings in a summary are escaped.
"""

import bisect
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

import attrs

from memtrove.checklist.outline import Box, Outline, outline, split_lines
from memtrove.errors import InvalidInput
from memtrove.model.checks import shown
from memtrove.model.memory import Step

_ANY_BOX = re.compile(r"\[[ xX]\]")
_ANY_SUMMARY = re.compile("summary", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n?|\n")
_MARKER = re.compile(r"([0-9]{0,9})([-+*.)][ \t]+)$")
_BLOCK_MARK = re.compile(r"^([ \t]*+(?:[0-9]++(?=[.)])|(?=[-+*>#=`~])))")


def steps(content: str) -> tuple[Step, ...]:
    """The checkboxes outside code, in document order."""
    return _steps(outline(content)) if _ANY_BOX.search(content) else ()


def summary(content: str) -> str | None:
    """The text under `## Summary`, with LF line ends; `None` if there is none."""
    return _summary(outline(content)) if _ANY_SUMMARY.search(content) else None


def unchecked(content: str) -> str:
    """`content` with every step's box cleared: what stays the same when steps are toggled."""
    if "[x]" not in content and "[X]" not in content:
        return content
    page = outline(content)
    lines = list(page.lines)
    for box in page.boxes:
        lines[box.line] = _marked(lines[box.line], done=False)
    return "".join(lines)


def operate(
    content: str,
    *,
    toggle: Iterable[int] = (),
    remove_steps: Iterable[int] = (),
    edit_step: tuple[int, str] | None = None,
    add_steps: Iterable[str] = (),
    set_summary: str | None = None,
) -> str:
    """`content` with the operations applied. Indices are those before the call, and are checked."""
    ending = _LINE_END.search(content)
    eol = ending[0] if ending else "\n"
    unterminated = not content.endswith(("\r", "\n"))
    page = outline(content + eol if content and unterminated else content)

    count = len(page.boxes)
    toggled = _indices("toggle", toggle, count)
    removed = _indices("remove_steps", remove_steps, count)
    edited = {}
    if edit_step:
        (index,) = _indices("edit_step", edit_step[:1], count)
        edited[index] = _one_line(edit_step[1])
    added = list(map(_one_line, add_steps))
    for name, changed in (("toggle", toggled), ("edit_step", set(edited))):
        if both := changed & removed:
            raise InvalidInput(f"{name} and remove_steps both name step {min(both)}; choose one.")

    # Removal comes last: until then old steps keep their indices, and show where new ones go.
    if toggled or edited:
        page = _change(page, toggled, edited)
    if added:
        expected = (*_steps(page), *(Step(text, done=False) for text in added))
        page = _verified("add_steps", _additions(page, added, eol), expected, _summary(page))
    if set_summary is not None:
        page = _set_summary(page, _trimmed(set_summary), eol)
    if removed:
        page = _remove(page, removed)

    result = "".join(page.lines)
    return result.removesuffix("\n").removesuffix("\r") if unterminated else result


def _indices(name: str, values: Iterable[object], count: int) -> set[int]:
    indices: set[int] = set()
    for index in values:
        if isinstance(index, bool) or not isinstance(index, int):
            raise InvalidInput(f"{name} takes whole numbers, not {type(index).__name__}.")
        if not 0 <= index < count:
            remedy = f"use 0 to {count - 1}" if count else "add some with add_steps first"
            raise InvalidInput(
                f"{name}: no step {shown(index)} in a checklist of {count}; {remedy}."
            )
        if index in indices:
            raise InvalidInput(f"{name} names step {index} twice; name each step once.")
        indices.add(index)
    return indices


def _one_line(text: str) -> str:
    """After a checkbox, nothing on a line can start a block."""
    return " ".join(filter(None, map(str.strip, split_lines(text))))


def _steps(page: Outline) -> tuple[Step, ...]:
    boxed = (page.lines[box.line].partition("[")[2] for box in page.boxes)
    return tuple(Step(text[2:].strip(), done=text[0] != " ") for text in boxed)


def _keeping(rewrites: Iterable[Iterable[str]], expected: tuple[Step, ...]) -> Iterator[Outline]:
    pages = (outline("".join(lines)) for lines in rewrites)
    return (page for page in pages if _steps(page) == expected)


def _verified(
    name: str, rewrites: Iterable[Iterable[str]], expected: tuple[Step, ...], summary: str | None
) -> Outline:
    """The first rewrite with the expected steps, preferring one that has `summary` too."""
    fallback = None
    for page in _keeping(rewrites, expected):
        if _summary(page) == summary:
            return page
        fallback = fallback or page
    if fallback is None:
        raise _refusal(name)
    return fallback


def _refusal(name: str) -> InvalidInput:
    return InvalidInput(
        f"{name} would change how the Markdown around it is read; replace the content instead."
    )


def _marked(line: str, *, done: bool) -> str:
    lead, _, rest = line.partition("[")
    return f"{lead}[{'x' if done else ' '}{rest[1:]}"


def _reworded(line: str, text: str) -> str:
    lead, _, rest = line.partition("]")
    if old := rest.strip():
        return f"{lead}]{rest.replace(old, text, 1)}"
    return f"{lead}] {text}{rest.lstrip(' ')}"


def _change(page: Outline, toggled: Collection[int], edited: dict[int, str]) -> Outline:
    lines, expected = list(page.lines), list(_steps(page))
    for index in toggled:
        line, step = page.boxes[index].line, expected[index]
        lines[line] = _marked(lines[line], done=not step.done)
        expected[index] = Step(step.text, done=not step.done)
    for index, text in edited.items():
        line = page.boxes[index].line
        lines[line] = _reworded(lines[line], text)
        expected[index] = Step(text, expected[index].done)
    return _verified("edit_step" if edited else "toggle", [lines], tuple(expected), _summary(page))


def _additions(page: Outline, texts: Sequence[str], eol: str) -> Iterator[Sequence[str]]:
    """After the last step and in its style; else above the summary; else at the end."""
    lines = page.lines
    plain = [f"- [ ] {text}{eol}" for text in texts]
    if page.boxes:
        last = next(box for box in page.boxes if box.end > page.boxes[-1].line)
        leads = _next_leads(lines[last.line].partition("[")[0])
        styled = [f"{next(leads)}[ ] {text}{eol}" for text in texts]
        yield [*lines[: last.end], *styled, *lines[last.end :]]
    elif block := next(_summary_blocks(page), None):
        at = _before_blanks(lines, block.heading)
        yield [*lines[:at], *plain, *lines[at:]]
        # An indented or underlined heading would fall inside those items, but not inside these.
        yield [*lines[:at], *(f"-   [ ] {text}{eol}" for text in texts), eol, *lines[at:]]
    yield [*_closed(page, eol), *plain]


def _next_leads(lead: str) -> Iterator[str]:
    """What stands before the box in the siblings of an item that starts with `lead`."""
    outer, digits, marker, _ = _MARKER.split(lead)
    margin = re.sub(r"[^>\t]", " ", outer)
    if digits:
        return (f"{margin}{number}{marker}" for number in itertools.count(int(digits) + 1))
    return itertools.repeat(margin + marker)


def _remove(page: Outline, removed: Collection[int]) -> Outline:
    expected = tuple(step for index, step in enumerate(_steps(page)) if index not in removed)
    boxes = {page.boxes[index].line: page.boxes[index] for index in removed}
    dropped = (line for number, line in enumerate(page.lines) if number not in boxes)
    hollowed = (  # an empty comment keeps an item that other blocks depend on
        line.partition("[")[0] + "<!-- -->" + _line_end(line) if number in boxes else line
        for number, line in enumerate(page.lines)
    )
    rewrites = [dropped, _promoted(page.lines, boxes), hollowed]
    return _verified("remove_steps", rewrites, expected, _summary(page))


def _promoted(lines: Sequence[str], removed: dict[int, Box]) -> Iterator[str]:
    """Drop the steps and outdent their children, which would otherwise be read as code."""
    parents: list[Box] = []
    for number, line in enumerate(lines):
        while parents and parents[-1].end <= number:
            parents.pop()
        if number in removed:
            parents.append(removed[number])
        else:
            yield _outdented(line, parents)


def _outdented(line: str, parents: Iterable[Box]) -> str:
    text = line.lstrip(" \t>")
    margin = line.removesuffix(text).expandtabs(4)
    kept, position = "", 0
    for box in parents:
        if margin[box.marker_column : box.column] != " " * (box.column - box.marker_column):
            break
        kept += margin[position : box.marker_column]
        position = box.column
    return kept + margin[position:] + text if position else line


@attrs.frozen
class _Block:
    """Line numbers: of a summary's heading, of its body, and after its last text."""

    heading: int
    body: int
    end: int


def _summary_blocks(page: Outline) -> Iterator[_Block]:
    sections = [heading for heading in page.headings if heading.level <= 2]
    heading_lines = [heading.line for heading in page.headings]
    roots = [box.root for box in page.boxes]
    stops = [*(heading.line for heading in sections), len(page.lines)]
    for heading, stop in zip(sections, stops[1:], strict=True):
        if heading.level != 2 or heading.title.casefold() != "summary":
            continue
        end = stop
        below = bisect.bisect(roots, heading.line)
        if below < len(roots) and roots[below] < stop:
            # A subheading above the steps is theirs, not the summary's.
            nearest = heading_lines[bisect.bisect(heading_lines, roots[below]) - 1]
            end = roots[below] if nearest == heading.line else nearest
        yield _Block(heading.line, heading.end, _before_blanks(page.lines, end))


def _summary(page: Outline) -> str | None:
    block = next(_summary_blocks(page), None)
    return (_trimmed("".join(page.lines[block.body : block.end])) or None) if block else None


def _set_summary(page: Outline, text: str, eol: str) -> Outline:
    if not text:
        return _verified("set_summary", _clearings(page, eol), _steps(page), None)

    if block := next(_summary_blocks(page), None):
        start = next((n for n in range(block.body, block.end) if page.lines[n].strip()), block.end)
        before, after = page.lines[:start], page.lines[block.end :]
    else:
        closed = _closed(page, eol)
        gap = [_line_end(closed[-1])] if closed and closed[-1].strip() else []
        before, after = (*closed, *gap, f"## Summary{eol}"), ()

    for safe in _neutralised(text):
        body = safe.replace("\n", eol) + eol
        rewrites = [(*before, body, *after), (*before, body, eol, *after)]
        for result in _keeping(rewrites, _steps(page)):
            if _summary(result) == safe:
                return result
    raise _refusal("set_summary")


def _neutralised(text: str) -> Iterator[str]:
    """`text` with its steps, headings and open fence escaped; then with every block mark."""
    page = outline(text)
    unsafe = {box.line for box in page.boxes} | {heading.end - 1 for heading in page.headings}
    if page.open_fence:
        unsafe.add(page.open_fence[0])
    escaped = [_BLOCK_MARK.sub(r"\1\\", line) for line in page.lines]
    light = "".join(escaped[n] if n in unsafe else line for n, line in enumerate(page.lines))
    page = outline(light)
    if not (page.boxes or page.headings or page.open_fence):
        yield light
    yield "".join(escaped)


def _clearings(page: Outline, eol: str) -> Iterator[list[str]]:
    """Without the summary and a blank line beside it; else with a comment to part the rest."""
    for filler in ("", f"{eol}{eol}<!-- -->{eol}{eol}"):
        lines = list(page.lines)
        for block in _summary_blocks(page):
            start, end = block.heading, block.end
            if start and not page.lines[start - 1].strip():
                start -= 1
            elif not start and end < len(lines) and not page.lines[end].strip():
                end += 1
            lines[start:end] = [filler] + [""] * (end - start - 1)
        yield lines


def _trimmed(text: str) -> str:
    """Without blank lines around it, but with the first line's indentation."""
    lines = _LINE_END.split(text.rstrip())
    return "\n".join(itertools.dropwhile(lambda line: not line.strip(), lines))


def _line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _before_blanks(lines: Sequence[str], end: int) -> int:
    while end and not lines[end - 1].strip():
        end -= 1
    return end


def _closed(page: Outline, eol: str) -> tuple[str, ...]:
    """The lines, such that what is appended to them is not code."""
    return (*page.lines, page.open_fence[1] + eol) if page.open_fence else page.lines
