"""Ctrl-C as a terminal sends it: to the command, and to every process in its group."""

import os
import signal
import subprocess
import sys

# Only a process that is attached to a console can press Ctrl-C in it.
PRESS = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
assert kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""

if sys.platform == "win32":
    OWN_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW}

    def press_ctrl_c(process):
        subprocess.run([sys.executable, "-c", PRESS, str(process.pid)], check=True)

else:
    OWN_CONSOLE = {"start_new_session": True}

    def press_ctrl_c(process):
        os.killpg(process.pid, signal.SIGINT)
