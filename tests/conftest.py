import os

import pytest

from tests.support.servers import postgres, postgres_server  # noqa: F401


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, with none of the user's settings."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("ONEFOLD_", "FTM_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def forced_increments(monkeypatch):
    """A commit refolds only what it affects, however small the store and large the change."""
    monkeypatch.setattr("onefold.revision.tables.INCREMENTS_FROM", 0)
    monkeypatch.setattr("onefold.revision.increments.LARGEST_SHARE", 10)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    if report.skipped and os.environ.get("FAIL_ON_SKIP"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr[-1]}"
    return report
