"""What the commands of loadtest/ share: how they report progress, and how they end."""

import signal
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from .rig import BenchError


def run(main: Callable[[], None]) -> NoReturn:
    # As an exception, SIGTERM stops the servers on its way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit()


def progress(text: str) -> None:
    print(text, file=sys.stderr)


def fail_on(problems: Sequence[str]) -> None:
    if problems:
        raise BenchError("\n       ".join(problems))
