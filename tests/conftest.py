import os

import pytest

# Tests run side by side, and their data is too small to gain from threads.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")
# A developer's own database is no place for the tests' studies.
os.environ.pop("COVEY_STORAGE", None)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A folder of small tables, with their finished study in `study`. Tests only read it."""
    from study_commands import covey, write_project

    home = tmp_path_factory.mktemp("finished")
    covey("run", write_project(home), "--out", home / "study", "--jobs", 1)
    covey("export", home / "study", "--out", home / "expected.csv")
    return home
