"""What the server of `study_commands.in_process_of_its_own` loads before it forks.

Nothing here may start a thread, as running any Polars query would.
"""

import importlib

import numpy as np

from covey.features.target import Target
from covey.searchers.learners import binning
from covey.searchers.learners.forest import bags, forest

for module in (
    *(
        "study_commands",
        "covey.studies.config.overrides",
        "covey.studies.runner",
        "covey.studies.cli.console",
    ),
    *("covey.studies.study", "alembic.script", "covey.searchers.search.database"),
    *("scipy.linalg", "scipy.sparse", "scipy.special", "sqlalchemy.dialects.sqlite", "xgboost"),
):
    importlib.import_module(module)

matrix = np.arange(40, dtype=np.float32).reshape(20, 2)
codes = binning.apply_edges(matrix, binning.fit_edges(matrix))
drawn = bags.draw_bags(Target("binary", np.arange(20) % 2, np.ones(20), [0, 1]), 2, 0)
forest.score(codes, np.arange(2), drawn, forest.ForestShape())
