"""Progress bars for stages that take a while."""

import logging
import sys
import threading

from tqdm import tqdm


class _Bar(tqdm):
    monitor_interval = 0  # its thread would keep this process from forking


_Bar.set_lock(threading.RLock())  # its own lock would be shared with the copies, which are killed


def progress_bar(stage: str, total: int) -> tqdm:
    """Shown after a second, when the package logs at INFO level; a batch job's log gets a line now and then."""
    shown, terminal = logging.getLogger(__name__).isEnabledFor(logging.INFO), sys.stderr.isatty()
    pace = {"delay": 1.0, "mininterval": 0.2} if terminal else {"delay": 10.0, "mininterval": 10.0}
    return _Bar(desc=stage, total=total, miniters=1, disable=not shown, leave=False, **pace)
