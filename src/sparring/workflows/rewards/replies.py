"""Finding the reward in a model's reply, among its drafts, warnings, helpers and prose."""

import ast
import contextlib
import re
import textwrap
from dataclasses import dataclass

from sparring.learners.reward_source import entry, names_bound, names_used, syntax_tree
from sparring.learners.sandbox import CodeError

_FENCED = re.compile(r"```[^\n`]*\n(.*?)(```|\Z)", re.DOTALL)
_CODE_BEGINS = re.compile(r"^(?:def |@|import |from \S+ import |[A-Za-z_]\w* = )", re.MULTILINE)
_DEFINES = re.compile(r"(?im)^\s*def \w*reward\w*\(")
_MOST_PROSE = 50  # Lines of text that may follow code without a fence.
_WARNS = re.compile(
    r"(?im)\b(avoid|not|never|don['\u2019]t)( (do|doing|use|using|write|writing))?"
    r"( (something|anything|code|it|a reward))?( like)? (this|the following)\b|\bwhat not to\b"
    r"|\b(bad|wrong|incorrect|broken) (example|version|way|approach)\b|\banti-?pattern\b"
    r"|^\W*(avoid|bad|wrong|incorrect|don['\u2019]t)\W*$|\u274c"
)
_SETTLES = re.compile(
    r"(?i)\b(final|corrected|fixed|revised|improved|complete|full|updated|better|recommended) "
    r"(\w+ )?(version|code|reward|function|answer|one|solution)\b"
    r"|\b(put|putting) (it|this|them|everything) (all )?together\b|\b(do|use) this instead\b"
)
_OPTIONAL = re.compile(r"(?i)\b(if|alternative(ly)?|optional(ly)?|or|could|variant)\b")


@dataclass(frozen=True)
class _Block:
    code: str
    lead: str  # The sentence that introduces it, and any label just before that.

    @property
    def tree(self) -> ast.Module | None:
        with contextlib.suppress(CodeError):
            return syntax_tree(self.code)
        return None

    @property
    def is_reward(self) -> bool:
        """Code that does not parse counts too, so that its author hears of the syntax error."""
        return bool(entry(tree) if (tree := self.tree) else _DEFINES.search(self.code))

    @property
    def is_named_reward(self) -> bool:
        return "def reward(" in self.code

    @property
    def is_warning(self) -> bool:
        comment = first if (first := self.code.partition("\n")[0]).startswith("#") else ""
        return any(_WARNS.search(x) and not _SETTLES.search(x) for x in (self.lead, comment))


def extract(reply: str, cut_off: bool = False) -> str:
    """Return the reward in a reply, with or without a fence, after the blocks that it needs."""
    text = reply.rpartition("</think>")[2].replace("\r\n", "\n")
    blocks, end = [], 0
    for found in _FENCED.finditer(text):
        if found[2] or not cut_off:  # A truncated function may run, but compute something else.
            *earlier, last = re.split(r"\n+|(?<=[.!?]) ", text[end : found.start()].strip())
            lead = "\n".join([x for x in earlier[-1:] if x.strip("* ").endswith(":")] + [last])
            blocks.append(_Block(textwrap.dedent(found[1]).strip() + "\n", lead))
        end = found.end()
    wanted = [block for block in blocks if not block.is_warning]
    if answer := _answer(wanted):
        return "\n\n".join(block.code for block in [*_helpers(answer, wanted), answer])
    if cut_off:
        raise CodeError(
            "the reply was cut off at the limit on tokens, which includes thinking. It must be "
            "briefer, unless max_tokens= in the model's name is raised"
        )
    if not text.strip():
        raise CodeError("the reply was empty")
    return _unfenced(textwrap.dedent(_FENCED.sub("", text)))


def _answer(blocks: list[_Block]) -> _Block | None:
    rewards = [block for block in blocks if block.is_reward]
    # Beside `reward` itself, a `damage_reward` is a helper.
    rewards = [block for block in rewards if block.is_named_reward] or rewards
    used = {name for block in rewards if block.tree for name in _needs(block.tree)}
    rewards = [x for x in rewards if not (x.tree and names_bound(x.tree) & used)] or rewards
    if len({block.code for block in rewards}) <= 1:
        return rewards[0] if rewards else None
    if _SETTLES.search(lead := rewards[-1].lead) and not _OPTIONAL.search(lead):
        return rewards[-1]
    raise CodeError(
        f"the reply has {len(rewards)} different rewards. Which is to be trained? Give only that"
    )


def _helpers(answer: _Block, blocks: list[_Block]) -> list[_Block]:
    """Return the blocks that define what the answer lacks: the nearest before it, else after."""
    place = blocks.index(answer)
    others = [x for x in blocks[:place][::-1] + blocks[place + 1 :] if not x.is_named_reward]
    trees = {block: tree for block in [answer, *others] if (tree := block.tree)}
    taken = [answer] if answer in trees else []
    for block in taken:  # The list grows meanwhile.
        for name in sorted(_needs(trees[block])):
            if not any(name in _defined(trees[each]) for each in taken):
                taken += [x for x, tree in trees.items() if name in _defined(tree)][:1]
    return sorted(taken[1:], key=blocks.index)


def _needs(tree: ast.Module) -> set[str]:
    return names_used(tree) - names_bound(tree)


def _defined(tree: ast.Module) -> set[str]:
    """Return the names that code defines at its top level."""
    named = (ast.FunctionDef, ast.ClassDef)
    return set().union(*({x.name} if isinstance(x, named) else names_bound(x) for x in tree.body))


def _unfenced(text: str) -> str:
    if not _DEFINES.search(text) or not (start := _CODE_BEGINS.search(text)):
        raise CodeError("the reply does not define the function reward(previous, current)")
    lines = text[start.start() :].rstrip().split("\n")
    for end in range(len(lines), max(len(lines) - _MOST_PROSE, 0), -1):
        if end < len(lines) and lines[end].startswith((" ", "\t")):
            continue  # Cutting here would drop a part of the function's body.
        if (block := _Block("\n".join(lines[:end]).rstrip() + "\n", "")).tree and block.is_reward:
            return block.code
    return "\n".join(lines) + "\n"
