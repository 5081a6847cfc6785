import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.support import CORPUS, ROOT


class PlainText(SingleFileSnapshotExtension):
    """One plain file a case, named after the case, in `snapshots/`."""

    _write_mode = WriteMode.TEXT
    file_extension = "txt"

    @classmethod
    def dirname(cls, *, test_location):
        return str(ROOT / "snapshots")

    @classmethod
    def get_snapshot_name(cls, *, test_location, index=0):
        return test_location.testname.partition("[")[2].removesuffix("]")


@pytest.fixture
def golden(snapshot):
    return snapshot.use_extension(PlainText)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "corpus" and not CORPUS.is_dir():
            item.add_marker(pytest.mark.skip(reason="../shared/corpus is not here"))
