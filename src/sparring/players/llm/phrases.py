"""The English in which a reply chooses, weighs, predicts or takes back a move.

The patterns see text from `markup.plain`, which has no runs of spaces. Their repeats are bounded,
so that reading takes linear time.
"""

import re

from sparring.players.llm.markup import CLOSE, OPEN
from sparring.players.llm.naming import GIMMICK


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_STOP = rf".!?;\n{CLOSE}"
_DECORATION = rf"[^\w{_STOP},:{OPEN}(\u2013—-]{{0,8}}+"  # Spaces, quotes, brackets and emoji.
_END = rf"{_DECORATION}(?:[.!;\n{CLOSE}]|\Z)"
_ADVERBS = (
    r"(?:(?!only|nearly|hardly|rarely|usually|normally|typically|initially|originally|previously)"
    r"(?:\w{2,14}ly|just|now|still|again|also|then|therefore|thus|instead|rather|better"
    r"|go ahead and|have to|be(?= \w{2,12}ing)) ){0,3}"
)
_NOW = (
    r"(?:(?:for |in |on )?(?:this|the next|the first|the final|the last(?= round)) "
    r"(?:time|round|turn|one|match|game|situation|position|case)(?: around)?"
    r"|(?:for |in )(?:round|turn) \d{1,6}|(?:for |right )?now|here|today|for (?:me|us))"
)
_THEY = r"(?:they|he|she|opponent|foe|enemy|rival|other (?:player|seat|side))"
_SO = r"so|therefore|thus|hence|(?:which|that)(?: is|'s) why|(?:which|that|this) (?:leaves|means)"

# Where a choice begins.
_NOUN = r"move|action|choice|answer|decision|pick|selection|play|throw|final"
_LOOSE_NOUN = (
    r"option|response|reply|output|verdict|conclusion|recommendation|counter|bet|strategy|lead"
    r"|switch|attack|assistant|me|call|hand|one(?= I )|thing(?= to )"
)
LABEL = _pattern(
    rf"(?<![\w'])(?P<kind>(?:(?:my|our|your|the|an?) )?(?:(?:final|chosen|selected|best|next"
    rf"|optimal|recommended|revised|new|correct|corrected|updated|actual|real|legal|only|right"
    rf"|winning|safest|smartest|strongest|smart|safe|good|better|logical|obvious|most (?!likely"
    rf"|probable|common|frequent|recent)\w{{3,12}}) ){{0,3}})(?:(?P<firm>{_NOUN})|{_LOOSE_NOUN})"
    rf"(?: (?:name|number|chosen|selected|made|I (?:choose|pick|play|will play|make)|to (?:play"
    rf"|make|use|do)|\([^()\n]{{1,20}}\)))?(?:,? (?:{_NOW}|therefore|then|(?P<against>against|to"
    rf"(?! avoid))(?: [\w']{{1,20}}){{1,4}}?),?){{0,2}}[\"']?"
    rf"(?:(?P<colon> ?(?::|=>?|->|→))|(?P<verb> {_ADVERBS}(?:is|remains|(?:will|would|should|must"
    rf"|(?:has|would have) to|is going to|seems to|appears to) be)\b(?:\.\.\.|:)?)| ?[|\u2013—]"
    rf"| - |(?=\n))"
)
BEFORE_LABEL = _pattern(
    rf"(?:^|[^\w' ]|[{{,] ?'|\b(?:{_SO}|but|and|then|think|believe|say|that|is|here's|now|okay"
    rf"|wait|actually|overall|clearly|(?:round|turn) \d{{1,4}})) ?\Z"
)
CAPITALISED = re.compile(r"(?<=[a-z0-9] )(?:Move|Answer|Action):")  # With no full stop before it.
SPEAKER = _pattern(
    rf"\b(?:(?:I|we)(?:'ll|'m|'re|'ve| will| shall| am| are| have(?! to)|(?P<would>'d| would))?"
    rf"|let(?:'s| us| me)|(?P<advice>you(?= should)|(?:it's|it is|it would be) (?=best|better"
    rf"|wise|time))) ?\b{_ADVERBS}(?:(?:going to|gonna|(?:decided?|choose|chosen?|opt(?:ed)?"
    rf"|elect|continue) to|(?P<wish>should|must|(?:like|want|need|prefer|plan|intend|inclined"
    rf"|best|wise|time) to|to)) {_ADVERBS})?"
)
VERB = _pattern(
    r"(?:(?:(?<!I )keep|continue|try|recommend|suggest) (?=\w{2,12}ing )"
    r"|(?:avoid|skip|mix|change|take|play it|stay)(?: [\w']{1,20}){1,3}? and "
    r"|have [\w']{1,20} (?=use ))?(?:"
    r"(?:counter|beat|respond|answer|attack|hit|finish|punish|open|start|lead|continue|surprise"
    r"|exploit|mix|play it|switch (?:it|things) up)\w{0,3}(?: [\w']{1,20}){0,5}? "
    r"(?:with|by (?:playing|choosing|using))"
    r"|(?:switch|swap|chang|pivot)\w{0,4}(?: in(?! to)|(?: [\w']{1,20}){0,4}? (?:to|into"
    r"|for))?|(?:go|going|stick|sticking|stay|staying|opt|opting|roll|rolling) (?:back )?(?:with"
    r"|for|to)|(?:settl|decid|land)\w{1,3} on|bet on|vote(?: for)?|show|(?<='d )like"
    r"|(?<='ll )have|(?:send|bring)(?:ing)? (?:out|in)|lock(?:ing)? in"
    r"|commit(?:ting)? to|mak(?:e|ing) (?:it|that|the move)|put(?:ting)? (?:down|out)|set up"
    r"|(?:plac(?:e|ing)|put|mark)(?: [\w']{1,20}){0,3}? (?:at|in|on)"
    r"|choos(?:e|ing)|chosen|us(?:e|ing)|tak(?:e|ing)|mov(?:e|ing)|mean|meant"
    r"|(?:pick|play|select|throw|click|press|answer|repeat|go|do|say)(?:ing)?"
    r"|(?P<weak>chose|picked|selected|went with|try|prefer|recommend|suggest|want"
    r"|thinking|lean(?:ing)? towards?))\b:?"
)
CLAUSE = _pattern(
    rf"(?:\A|(?P<stop>[!?;\n{OPEN}{CLOSE}]|\.(?!\w))|(?P<colon>:|[\u2013—→]| - |[-=]>)|(?P<comma>,)"
    rf"|\b(?P<so>{_SO}|but|and(?= so\b))\b)"
)
FILLER = _pattern(
    r"(?:[ #>•+]|-(?!\d)){0,8}+(?:(?:well|ok|okay|alright|all right|sure|hmm+|yes|yeah|fine|and"
    r"|then|now|just|maybe|perhaps|probably|definitely|clearly|obviously|simply|actually|instead"
    r"|finally|overall|ultimately|I (?:think|believe|guess|reckon)(?: that)?|it's(?: gotta be"
    r"| got to be)?|it(?: has to| must|'ll| will) be|time (?:for|to)|(?:it's )?best to|better to"
    r"|gonna|going to)\b,? ){0,4}"
)

# What follows a move's name.
_REASON = (
    r"because|since|as|to|for|so|given|due|in order|hoping|expecting|anticipating|assuming|over"
    r"|instead|rather|than|not|all the way|please|of course|I think|I guess|final answer"
)
FOLLOWS_NAME = _pattern(
    rf"(?![-'/+]\w| ?[/+&] ?\w)(?! \w)|(?: move| attack)?(?: (?:{_REASON}|\w{{2,14}}(?:ly|ing)"
    rf"|this|that|now|here|today|again|once|one|then|too|anyway|myself|first|next|right|and|but|on"
    rf"|in|at|with|without|against|into|from|by|while|which|it|even|though|although|despite|after"
    rf"|before|like|based|regardless|if|unless|when|only|last|later|earlier)\b|(?![ \w'/+-])| ?\n)"
)
BEATS = _pattern(r" (?:beats|wins|counters|covers|cuts|crushes|defeats|is super[ -]effective)\b")
ALTERNATIVE = _pattern(
    rf"{_DECORATION}{CLOSE}?(?:(?P<or>[,(]? ?(?:or|vs\.?|versus)\b)|, and |,|and |/|(?<=\| ))"
    rf" ?(?:maybe |perhaps |then |possibly )?"
)
ENDS = _pattern(
    rf"(?:,? (?:{_NOW}|again|then|instead|please|of course|\w{{2,14}}ly)){{0,2}}"
    rf"(?: ?\([^()\n]{{0,80}}\))?{_END}"
)
ENDS_LINE = _pattern(rf"{_DECORATION}[.!]{{0,3}}{_DECORATION}(?:\n|\Z)")
GIVES_REASON = _pattern(
    rf"{_DECORATION}(?:[,(\u2013—-] ?)?(?![^{_STOP}]{{0,80}}, (?:is|was|would)\b|for (?:them"
    rf"|the {_THEY})|to the )(?:(?:{_REASON}|against)\b"
    rf"|(?:which|it|that) (?:\w{{2,14}}ly |should |will )?(?:beat|win|counter|cover|hit|deal"
    rf"|ha[sv]))"
)
EXPLAINS = _pattern(rf"{_DECORATION}(?:[:\u2013—(]|- |, (?:it|they|that|this|my|the)\b)")
DECLARED = _pattern(
    rf"{_DECORATION},? ?(?:it is(?={_END}|,| then| {_NOW})|(?:gets|is|will be|would be) "
    rf"(?:what I(?:'ll|'m| will)? (?:choos|pick|play|go|us)|my (?:final |next )?(?:{_NOUN}"
    rf"|vote)\b))"
)
PRAISED = _pattern(
    rf"{_DECORATION}(?:{_NOW} )?{_ADVERBS}(?:(?:is|s|are|seems?|looks?|sounds?|feels?|remains"
    rf"|(?:would|should|will|must|might) be)(?: like| to be)? {_ADVERBS}(?:(?:the|my|our|an?) )?"
    rf"(?:much |very )?(?:(?P<best>best|better|optimal|safest|safer|strongest|smartest|wisest"
    rf"|way to go|right|correct|winning|obvious|clear|only(?= (?:{_NOUN}|option))|most (?:effective"
    rf"|logical|sensible|promising|reliable)|(?<=the )(?:{_NOUN}|one|call))"
    rf"|good|wise|smart|safe|solid|strong|fine|great|reasonable|sensible|ideal|logical)"
    rf"(?: (?:{_NOUN}|option|bet|idea|call|counter|response|one|strategy))?"
    rf"(?=[^\w ]|\Z| \W| (?:{_REASON}|{_NOW}|against|than|and|but|overall|available|again)\b)"
    rf"|(?:gives|offers|has) (?:me |us )?the (?:best|highest)|maximi[sz]es|makes "
    rf"(?:the most )?sense|(?:should|will) (?:win|do|work)\b|wins(?: {_NOW})?(?={_END}))"
)
TAKEN_UP = _pattern(
    rf"[^{_STOP}]{{0,120}}?[,.;] (?:and |so )?(?:(?:that|it)(?:'s| is) (?:my (?:{_NOUN})|what I)"
    rf"|I(?:'ll| will)? (?:choose|pick|play|use|go with) (?:it|that)(?={_END}))"
)
_BAD = (
    r"lose|loses|lost|losing|bad|badly|worse|worst|terrible|poor|mistake|wrong|fails?|failed|risky"
    r"|predictable|useless|immune|resisted|illegal|unavailable|disabled"
    r"|(?:not|n't) (?:\w{1,12} )?(?:work|good|wise|legal|allowed|available|option|best|effective)"
)
BAD = _pattern(rf"(?:\b|(?=n't))(?:{_BAD})\b")
FAULTED = _pattern(
    rf"{CLOSE}?\??,? ?(?:(?:is|was|would|will|be|an?|too|just|here|\w{{2,14}}ly|does|wo)"
    rf" ?){{0,4}}(?:(?:{_BAD})\b(?! (?:only )?(?:to|against|if)\b)|(?<=\? )no\b|out\b(?={_END}))"
)
# It is the subject of a sentence, a question or one of two, and so not an answer.
DISCUSSED = _pattern(rf"{_DECORATION}{CLOSE}? ?\?|{CLOSE} (?:would|was|loses|is (?:not|what they))")
CONDITION = _pattern(
    rf"(?:(?!\b(?:{_REASON}|which|even|and|like|despite|than|from)\b)[^{_STOP},(\u2013—]){{0,60}}?"
    rf"(?:, (?:but )?)?\b(?:(?P<never>if|unless|when|whenever|probability|of the time|\d{{1,3}} ?%"
    rf"|last (?:time|round|turn)|earlier|previously|sometimes|usually|often|rarely|later"
    rf"|twice|before(?! \w)|afterwards?)|next (?:time|round|turn))(?!\w)"
)
BUT = _pattern(rf"[^{_STOP}]{{0,80}}?\b(?:but|except|however)\b|[.;] (?:but|however)\b")
# Something short enough to be the name of a move, though it is no legal one.
SOME_NAME = _pattern(
    rf"[^\w{_STOP}]{{0,4}}(?!(?:it|this|that|these|them|the|an?|my|to|for|with|in|on|as|at|so|I"
    rf"|what|which|whatever|one|safe|smart|based|because|since|not|good|clear|simple|obvious|again"
    rf"|here|now|final|correct|optimal|best|\w{{2,14}}(?:ly|ing))\b)"
    rf"\w[\w'+-]{{0,30}}(?: [\w'+-]{{1,30}}){{0,2}}?(?:{_END}|,| (?:{_REASON}|{_NOW})\b)"
)
PLACEHOLDER = re.compile(
    r"\W{0,3}(?:NAME|MOVE|[Yy]our (?:move|answer|choice)|move name)\b|\"?\.\.\."
)

# What comes before a move, in its sentence.
SENTENCE = _pattern(rf"(?s:.*)(?:[!?;\n{CLOSE}]|\.(?<!e\.g\.)(?!\w)|\b(?:{_SO}|but|however)\b)")
CONCLUDES = _pattern(
    rf"\b(?:{_SO}|but|however|instead|finally|overall|ultimately|in (?:the end|conclusion))\b"
    rf"[^{_STOP}]{{0,40}}\Z"
)
SUPPOSED = _pattern(
    rf"\b(?:(?<!even )if(?! I (?:have|had|must|am forced) )|unless|suppose|supposing|imagine"
    rf"|whether(?![^,]{{0,60}} or [^,]{{1,30}},)|when(?:ever)?(?! in doubt| \w{{1,4}} \w{{2,12}}ed)"
    rf"|otherwise|alternatively|either|in case|for (?:example|instance)"
    rf"|e\.g|format|first (?:idea|thought|instinct)|one option|let's say|should {_THEY}"
    rf"|(?<!they )(?:normally|usually|typically|sometimes|initially|originally|at first|previously"
    rf"|earlier|later|afterwards?|after that|next time)(?=[^,]{{0,40}}\Z))\b"
    rf"(?![^:]{{0,200}}\b(?:this (?:time|round|turn)|now)\b)"
    rf"|\A\W{{0,4}}(?:normally|usually|initially|originally|at first|previously|earlier|later|say"
    rf"|next time|last (?:round|turn|time)|for (?:them|(?:the|my) {_THEY}))[,:]? ?\Z"
)
# What, just before a move, makes it somebody else's, denied or past.
DISOWNED = _pattern(
    rf"(?:\b(?:{_THEY}|you)\b[^,:]{{0,40}}\b(?:think|expect|assum|predict|believ|know|guess|hop|bet"
    rf"|anticipat|suspect|say|said)\w{{0,5}}(?: that)?|\b(?:{_THEY}|their)\b(?:(?!\b(?:I|my|and)\b)"
    rf"[^,:]){{0,40}}\b(?:play|played|plays|choose|chose|pick|use|throw|with|is|be)"
    rf"|(?:n't|\bnot|\bnever) (?:think|sure|mean|say)(?: that)?|\b(?:not|never|avoid|or|than|was"
    rf"|beats?|against|instead of|could|might|should|shall|do|can|would|thought|doubt|said|their"
    rf"|opponent's|last time|last|previous)|(?:n't|\bnot|could|might) (?:play|choose|pick|use|be))"
    rf"[ \"'{OPEN}]{{0,2}}\Z"
)
HEDGED = _pattern(r"\b(?:maybe|perhaps|then|next (?:round|turn))\b[^.]{0,30}\Z")
GROUNDS = _pattern(
    rf"\W{{0,4}}(?:(?:since|because|given|as|to \w{{2,12}}|against|not|based on|in that case"
    rf"|considering|assuming|expecting|after|rather than|instead of|{_NOW})\b[^,]{{0,200}}"
    rf"|(?:(?:go|wait|no|actually|sorry|oops|on second thoughts?"
    rf"|scratch that)\W{{0,3}}){{0,3}}),? ?\Z"
)
# A heading or a label under which moves are not the reply's own choice.
OTHER_HEADING = _pattern(
    rf"\b(?:{_THEY}|opp|their|them|predict\w*|expect\w*|guess|likely|last|previous|history|past"
    rf"|alternative\w*|options|candidates?|possible|moves|avoid|not|never|backup|fallback|rejected"
    rf"|runner|second|example|threat|beats\Z|(?:option|round|turn|case|scenario) \w{{1,4}}"
    rf"|draft|tentative|initial|(?:seat|player) \w|{_BAD})\b"
)
OWN_HEADING = _pattern(
    r"\b(?:to (?:counter|beat)|given|based on|since|because|against|this (?:round|turn)"
    r"|my (?:final )?(?:move|choice|answer))\b"
)
HEADING = _pattern(r"(?s:.*)(?<![^\n.!?,;])(?:([^\n.!?,;]{1,120})[:?]|(#[^\n]{1,120})\n)\W{0,8}\Z")
ITEM = re.compile(r"(?:[-•+] |\(?\d{1,4}[.:)] |[a-zA-Z]\) )")

CASE = _pattern(r"\b(?:option|case|scenario|possibility) \w{1,4}\Z")
OUTCOME = _pattern(r" ?(?::|-+>|=>|→)")  # I play rock: a tie.
ABOUT_THEM = _pattern(rf"\b{_THEY}\b")

# Retracting or confirming a choice.
RETRACTS = _pattern(
    rf"(?:(?<![^\W_] )\b(?:wait|no|nope|nah|oops|sorry|correction|edit)(?= ?[,.!:\u2013—-]| wait"
    rf"| no\b)(?<!: no)|(?<![^\W_] )\b(?:actually(?! an? )|hold on|hang on|(?<!, )or)|\bbut "
    rf"(?:wait|actually|no(?=\W\W))|\b(?:on (?:second thoughts?|reflection)|(?:scratch|forget"
    rf"|cancel|ignore|strike) that|never ?mind|just kidding|think again|take (?:that|it) back"
    rf"|then again|(?:maybe|perhaps) not(?=[.!])|I (?:don't|won't)(?=[.!])"
    rf"|chang\w{{1,3}} my mind|(?:me|should|to) (?:reconsider|rethink)"
    rf"|(?:can't|cannot) decide|(?:(?:but|however|hmm+)\W{{1,4}}(?:that|this|it)|"
    rf"(?<![^\W_] )that)(?:'s|'d)?(?: (?:is|was|would|will|be|an?|too|just))* ?(?:wo|does)?"
    rf"(?:{_BAD})(?<!risky)))\b"
)
CONFIRMS = _pattern(
    rf"(?<![^\W_] )\b(?:yes|yep|confirmed)(?=[,.!])|\b(?:that|it)(?:'s| is) (?:right|correct|fine)"
    rf"(?={_END})|\b(?:stick|stay)(?:ing)? with (?:it|that)\b"
)
REFUSES = _pattern(
    r"(?:\b(?:not|never|avoid|cannot|rule out)|n't) (?:going to |gonna |want to )?"
    r"(?:(?:play|choose|pick|use|go with|going with|playing|using) )?"
)
DOUBTS = _pattern(r"\b(?:but|however|hmm+|alternatively|maybe|although|unless|let me|or)\b")
USES_GIMMICK = _pattern(
    rf"({GIMMICK})\"?\?? ?[:=] ?(?:yes|true)\b|\bI(?:'ll| will)? {_ADVERBS}({GIMMICK})"
)
