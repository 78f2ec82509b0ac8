"""The manual, as a Markdown reader sees it: its blocks, commands, links and anchors."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt
from support import ROOT

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    line: int

    @property
    def file(self):
        """A block that begins with `# NAME.EXT` shows a file."""
        return (found := re.match(r"# ([\w/-]+\.[a-z]+)\n", self.text)) and found[1]


def tokens(path):
    return MarkdownIt().enable("table").parse(path.read_text("utf-8"))


def inline(path):
    return [child for token in tokens(path) for child in token.children or ()]


def blocks(path):
    code = (token for token in tokens(path) if token.type in ("fence", "code_block"))
    return [Block(token.info.strip(), token.content, token.map[0] + 1) for token in code]


def commands(block):
    """Return a shell block's commands as lists of words."""
    lines = block.text.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def links(path):
    found = [child.attrs.get("href") or child.attrs.get("src") for child in inline(path)]
    html = [token for token in (*tokens(path), *inline(path)) if token.type.startswith("html")]
    found += [url for token in html for url in re.findall(r'(?:href|src)="(.*?)"', token.content)]
    return list(filter(None, found))


def anchors(path):
    """Return the anchors that GitHub gives a page's headings."""
    parsed, found, earlier = tokens(path), [], Counter()
    for opening, heading in pairwise(parsed):
        if opening.type == "heading_open":
            words = "".join(child.content for child in heading.children).lower()
            anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
            found.append(f"{anchor}-{earlier[anchor]}" if earlier[anchor] else anchor)
            earlier[anchor] += 1
    return found
