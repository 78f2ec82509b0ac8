"""Taking a reasoning model's thinking out of its reply."""

import re

_NAME = (
    r"(?:[a-z]{1,12}[:_-]){0,2}?(think(?:ing)?|thoughts?|reason(?:ing|s)?|reflections?|analysis"
    r"|scratch[ _-]?pad|monologue|deliberation|rationale|explanation|plan(?:ning)?|cot|details)"
    r"(?:[ _-](?:process|block|content|steps?))?"
)
_LEFT, _RIGHT = r"(?:<|&lt;|◁|\[)\|? ?", r" ?\|?(?:>|&gt;|▷|\])"
_TAG = re.compile(
    rf"{_LEFT}(?:(?P<closes>\\?/ ?|end[ _](?:of[ _])?)|(?:begin|start)[ _](?:of[ _])?)?"
    rf"{_NAME}(?P<ends>_end)?(?:_start)?(?: (?:open|\w{{1,20}}=[^<>\n]{{0,80}}))?{_RIGHT}",
    re.IGNORECASE,
)
# The formats that have no pair of tags: gpt-oss with and without its special tokens, Gemma,
# Granite, Ollama, and a fenced block.
_OPENINGS = re.compile(
    r"<\|channel\|?>(?:analysis|thought)|\Aanalysis(?=[A-Z])|\AHere is my thought process:"
    r"|\AThinking\.\.\.\n(?=(?s:.*)done thinking)"
)
_CLOSINGS = re.compile(
    r"<\|channel\|>final|assistantfinal|<channel\|>|Here is my response:|\.\.\.done thinking\."
)
_FENCED = re.compile(r"(?is)```(?:think|thinking|thoughts?|reasoning)\n.*?(?:(```)|\Z)")


def without_thinking(reply: str) -> str:
    """Return the rest of a reply.

    A block that is never closed runs to the end. One that was never opened began with the reply,
    since many chat templates put the opening tag in the prompt.
    """
    text = _CLOSINGS.sub("</think>", _OPENINGS.sub("<think>", reply.lstrip()))
    text = _FENCED.sub(lambda block: "<think>" + "</think>" * bool(block[1]), text)
    kept: list[str] = []
    start, inside = 0, ""
    for tag in _TAG.finditer(text):
        kind = tag[2].lower()[:2]  # <think> may be closed by </thinking> or </thought>.
        if tag["closes"] or tag["ends"]:
            if not inside:
                kept.clear()
            if inside in ("", kind):
                start, inside = tag.end(), ""
        elif not inside and (tag[0][0] != "[" or kind == "th"):  # [Analysis] is a heading.
            kept.append(text[start : tag.start()])
            inside = kind
    return "\n".join(kept if inside else [*kept, text[start:]]).strip()
