"""Ctrl-C ends a command soon, and without a traceback from each of its workers."""

import os
import signal
import sys

_SECONDS_TO_TIDY = 3


def handle() -> None:
    command = os.getpid()

    def interrupt(*_: object) -> None:
        # Python drops an exception in some places, such as around a fork, and may then leave a lock
        # held. The alarm kills what is still running, and a kill is always safe.
        signal.alarm(_SECONDS_TO_TIDY)
        sys.unraisablehook = lambda _: None
        if os.getpid() != command:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # and not ignored
        signal.signal(signal.SIGINT, interrupt)
