"""Under `ulimit -v`, native libraries abort when memory runs out. A parent process can still say what happened."""

import os
import signal

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP")
_FROM_THE_TERMINAL = 0
"""The sender of a signal that reached the child too."""


def supervise() -> int | None:
    """Fork. The child gets None; the parent waits for it and gets its status, or minus the signal that ended it."""
    awaited = {signal.SIGCHLD, *(signal.Signals[name] for name in _PASSED_ON)}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    if not (child := os.fork()):
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        return None
    while True:
        received = signal.sigwaitinfo(awaited)
        if received.si_signo != signal.SIGCHLD:
            if received.si_pid != _FROM_THE_TERMINAL:
                os.kill(child, received.si_signo)
        elif (ended := os.waitpid(child, os.WNOHANG))[0]:
            return os.waitstatus_to_exitcode(ended[1])
