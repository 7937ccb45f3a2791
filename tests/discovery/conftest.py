from tests.support.tables import database  # noqa: F401
