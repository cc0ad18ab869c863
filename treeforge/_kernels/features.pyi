from treeforge._kernels.columns import Columns
from treeforge._kernels.contest import Contest
from treeforge._training.ranks import Ranks
from treeforge._training.settings import Settings

class Features:
    def __init__(self, columns: Columns, ranks: Ranks | None, contest: Contest, settings: Settings) -> None: ...
