from treeforge._kernels.grow.settings import Settings
from treeforge._kernels.grow.split_search import SplitSearch
from treeforge._kernels.table.columns import Columns
from treeforge._kernels.table.layout import Ranks

class FeatureCodes:
    def __init__(
        self, columns: Columns, ranks: Ranks | None, split_search: SplitSearch, settings: Settings
    ) -> None: ...
