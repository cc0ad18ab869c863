from collections.abc import Callable

from treeforge._kernels.constants import Constants
from treeforge._kernels.features import Features
from treeforge._training.settings import Settings

class Splitter:
    def __init__(
        self, features: Features, constants: Constants, settings: Settings, check_interrupt: Callable[[], object]
    ) -> None: ...
