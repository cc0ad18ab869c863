"""The kinds of forest. Each reads its targets, lists its criteria, builds its leaves and says what they predict."""

from treeforge._model.task import Task
from treeforge._tasks.causal import Causal
from treeforge._tasks.classification import Classification
from treeforge._tasks.isolation import Isolation
from treeforge._tasks.regression import Regression
from treeforge._tasks.survival import Survival

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression, Survival, Isolation, Causal)}
