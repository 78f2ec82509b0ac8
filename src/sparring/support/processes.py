"""Starting a child process that Ctrl-C does not reach, so that its parent can end it in order."""

import subprocess
import sys
from typing import Any

# Keywords for `subprocess.Popen`.
if sys.platform == "win32":
    OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    OWN_GROUP: dict[str, Any] = {"start_new_session": True}
