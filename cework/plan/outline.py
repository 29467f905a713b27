"""The lines of a plan or a brief: which are headings, and which are examples or comments."""

from __future__ import annotations

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from cework.plan.units import Line
from cework.protocol.codes import Code
from cework.protocol.errors import Refusal

MAX_BYTES = 1 << 20
BULLET = r"(?:[-*+\u2022\u25e6\u2013]|\d{1,3}[.)])\s+"  # as typed, or as a browser copies it
DASH = r"[-\u2010-\u2015\u2212]"

_COMMENT_BEFORE_HEADING = re.compile(r"^\s*<!--.*?-->\s*(?=#)")
_INDENT = re.compile(rf"^\s*(?:{BULLET}(?=```|~~~))?")  # with the bullet, if a fence follows it
_TIGHT_HEADING = re.compile(r"^#+(?=U\d)")  # "###U1", which lacks its space
_TITLE = re.compile(r"[A-Z][\w &/-]{0,60}")  # a few words with no punctuation: not a sentence
_UNIT_HEADING = re.compile(r"(?m)^(?:#{2,}\W*|\W*\*\*)([UP]\d+)\b")
_PROSE = ("", "md", "markdown", "text", "txt", "plain", "plaintext", "diff")
_ITEM = re.compile(rf"\s*{BULLET}")


def lines(data: bytes, name: str, code: Code) -> list[Line]:
    """A document's lines. ``name`` and ``code`` are for a refusal."""
    raws = _decode(data, name, code)
    found = [Line(number, raw, _visible(raw), 0) for number, raw in enumerate(raws, 1)]
    blocks = _blocks(found)
    for index, block in enumerate(blocks):
        if block.type == "heading_open":
            _mark_heading(found, block, title=blocks[index + 1].content)
        elif block.type in ("fence", "html_block"):
            _refuse_unclosed(block, name, code)
            _hide(found, block)
    _refuse_overrun([block for block in blocks if block.type == "fence"], name, code)
    if any(line.level and "#" in line.raw for line in found):
        return found
    return _with_plain_headings(found)


def _decode(data: bytes, name: str, code: Code) -> list[str]:
    try:
        # A NUL means a binary file or UTF-16, so it is made as undecodable as they are.
        text = data.replace(b"\0", b"\xff").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise Refusal(code, f"{name}:{number}: not UTF-8 text; save the file as UTF-8") from None
    return re.split(r"\r\n?|\n", text)


def _visible(raw: str) -> str:
    return _COMMENT_BEFORE_HEADING.sub("", raw.replace("\xa0", " ").rstrip())


def _blocks(found: list[Line]) -> list[Token]:
    """The document's headings, fences and comments.

    The parser gets the lines unindented and knows no lists. By CommonMark's rules, one line of
    an example that is indented too little would end its fence, and the next fence would hide
    the units in between.
    """
    parser = MarkdownIt("zero", {"html": True}).enable(["fence", "heading", "lheading", "hr"])
    parser.disable("inline")
    parser.block.ruler.before("heading", "comment", _comment, {"alt": ["paragraph"]})
    flat = [_INDENT.sub("", line.text) for line in found]
    return parser.parse("".join(_TIGHT_HEADING.sub(r"\g<0> ", line) + "\n" for line in flat))


def _comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The rule for HTML, kept to comments: a unit inside <details> is still a unit."""
    is_comment = state.src.startswith("<!--", state.bMarks[start])
    return is_comment and html_block(state, start, end, silent)


def _span(block: Token) -> range:
    assert block.map
    return range(*block.map)


def _mark_heading(found: list[Line], block: Token, title: str) -> None:
    span = _span(block)
    line = found[span.start]
    if not title or line.text.startswith(("    ", "\t")):
        return
    # People also type "---" under a paragraph to rule it off.
    is_underlined = not block.markup.startswith("#")
    if is_underlined and (found[span.stop - 1].text == "---" or not _TITLE.fullmatch(title)):
        return
    found[span.start] = line._replace(text=title, level=int(block.tag[1]))


def _refuse_unclosed(block: Token, name: str, code: Code) -> None:
    if block.type == "fence":
        closer, inside, is_closed = block.markup, block.content, _is_closed(block)
    else:
        closer, inside = "-->", block.content.partition("\n")[2]
        is_closed = closer in block.content
    if inside.strip() and not is_closed:
        where = f"{name}:{_span(block).start + 1}"
        raise Refusal(code, f"{where}: this block is never closed with {closer}")


def _is_closed(fence: Token) -> bool:
    return fence.content.count("\n") == len(_span(fence)) - 2


def _refuse_overrun(fences: list[Token], name: str, code: Code) -> None:
    """A fence that lacks its end runs on to that of a later one, and hides the units between."""
    for fence in fences:
        unit = _UNIT_HEADING.search(fence.content)
        if not unit:
            continue
        holds_a_start = re.search(rf"(?m)^{fence.markup}\w", fence.content)
        is_code = fence.info.strip().lower() not in _PROSE
        if holds_a_start or is_code or not _is_closed(fences[-1]):
            where = f"{name}:{_span(fence).start + 1}"
            reason = f"this block hides {unit[1]}; close it, or mark it as an example with ```md"
            raise Refusal(code, f"{where}: {reason}")


def _hide(found: list[Line], block: Token) -> None:
    for index in _span(block):
        after = found[index].text.partition("-->")[2] if block.type == "html_block" else ""
        found[index] = found[index]._replace(text=after.strip())


def _with_plain_headings(found: list[Line]) -> list[Line]:
    """In text that was copied from a browser, a heading is a title that stands by itself."""
    texts = ["", *(line.text for line in found), ""]
    marked = []
    for before, line, after in zip(texts, found, texts[2:], strict=False):
        is_heading = _TITLE.fullmatch(line.text) and not (before + after).strip("-=")
        marked.append(line._replace(level=2) if is_heading else line)
    return marked


def belongs_under(line: Line, head: Line) -> bool:
    """Whether ``line`` is part of what ``head`` began: of its section, or nested in its item."""
    if head.level:
        return not line.level or line.level > head.level
    return not line.level and _depth(line) > _depth(head)


def _depth(line: Line) -> tuple[int, bool]:
    """A list item lies deeper than other text of the same indent."""
    return len(line.text) - len(line.text.lstrip()), bool(_ITEM.match(line.text))


def source(body: Sequence[Line]) -> str:
    """Lines as their author wrote them, without a rule at their end."""
    return "\n".join(line.raw for line in body).strip().removesuffix("---").strip()
