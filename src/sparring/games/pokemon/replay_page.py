"""A battle's log as a page that Showdown's own replay viewer animates."""

import html

# The viewer is Showdown's, and the browser fetches it. Offline, the page shows the log as text.
_VIEWER = "https://play.pokemonshowdown.com/js/replay-embed.js"
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<div class="wrapper replay-wrapper" style="max-width: 1180px; margin: 0 auto">
<div class="battle"></div><div class="battle-log"></div>
<div class="replay-controls"></div><div class="replay-controls-2"></div>
<h1 style="font: 1.2em sans-serif; text-align: center">{title}</h1>
<script type="text/plain" class="battle-log-data">
{data}</script>
<p id="offline" hidden>This battle is animated by Showdown's viewer, which could not be fetched
from play.pokemonshowdown.com. Open the page again when you are online.</p>
</div>
<!--decisions-->
<details id="log"><summary>The battle's log</summary>
<pre style="white-space: pre-wrap; overflow-wrap: anywhere">{text}</pre></details>
<script src="{viewer}" onerror="document.getElementById('offline').hidden = false;
document.getElementById('log').open = true"></script>
</html>
"""


def replay_page(transcript: str, title: str) -> str:
    """Return the whole HTML page. Nicknames and titles stay text, whatever they hold."""
    # The viewer reads `\\/` as `/`. Entities would stay as they are inside a script element, so
    # the opening of a comment, which could hide the element's end, is broken up instead.
    data = transcript.replace("/", "\\/").replace("<!--", "<! --")
    text = html.escape(transcript)
    return _PAGE.format(title=html.escape(title), data=data, text=text, viewer=_VIEWER)
