"""Reading what git really prints, file by file."""

import pytest

from taskdb.web.console.diffs import read_change
from tests.landing.conftest import night  # noqa: F401


@pytest.mark.parametrize("renames", ["--no-renames", "--find-renames"])
def test_each_kind_of_file_has_its_name_status_and_counts(night, renames):  # noqa: F811
    night.commit({"gone": "a\n", "run": "b\n", "old name": "c\n", "query.sql": "keep\n-- comment\n"})
    night.git("rm", "gone"), night.git("mv", "old name", "new b name")
    (night.checkout / "run").chmod(0o755)
    (night.checkout / "link").symlink_to("run")
    files = {'é\t"odd"': "++ x\ndiff --git a/y b/y\n", "query.sql": "keep\nnew", "logo": "\0", "empty": ""}
    night.git("add", "."), night.commit(files)
    text = night.git("-c", "core.quotePath=false", "diff", "--full-index", renames, "HEAD^")
    found = {file.path: file for file in read_change({"id": "", "diff": text, "is_cut": False}).files}
    assert {path: (file.status, file.added, file.removed, *file.marks) for path, file in found.items()} == {
        "gone": ("deleted", 0, 1),
        "new b name": ("renamed", 0, 0),
        "run": ("changed", 0, 0, "now executable"),
        "link": ("added", 1, 0, "symbolic link"),
        'é "odd"': ("added", 2, 0),
        "query.sql": ("changed", 1, 1),
        "logo": ("added", 0, 0, "binary"),
        "empty": ("added", 0, 0),
    }
    assert [line[:3] for line in found["query.sql"].lines(1, 3)] == [
        ("same", 1, " keep"),
        ("removed", 2, "--- comment"),
        ("added", 2, "+new"),
    ]
