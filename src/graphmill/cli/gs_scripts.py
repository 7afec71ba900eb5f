"""GraphStorm's commands as programs of their own, so that its users' scripts run unchanged."""

import sys
from typing import NoReturn

from .main import main


def gs_processing() -> NoReturn:
    main(["gs-processing", *sys.argv[1:]])


def gs_repartition() -> NoReturn:
    main(["gs-repartition", *sys.argv[1:]])


def gs_partition() -> NoReturn:
    main(["gs-partition", *sys.argv[1:]])
