"""Progress bars for stages that take a while."""

import logging
import sys

from tqdm import tqdm


def progress_bar(stage: str, total: int) -> tqdm:
    """Shown after a second, when the package logs at INFO level; a batch job's log gets a line now and then."""
    shown, terminal = logging.getLogger(__name__).isEnabledFor(logging.INFO), sys.stderr.isatty()
    pace = {"delay": 1.0, "mininterval": 0.2} if terminal else {"delay": 10.0, "mininterval": 10.0}
    return tqdm(desc=stage, total=total, disable=not shown, leave=False, **pace)
