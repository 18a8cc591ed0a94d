import re

from taskdb import Admin
from tests.support.commands import ROOT

ROLES = "SELECT count(*) FROM pg_roles WHERE starts_with(rolname, %s)"


def test_the_guides_sql_removes_a_shared_store_and_nothing_else(empty, ada):
    (removal,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/guides/uninstalling.md").read_text(), re.DOTALL)
    empty.sql("CREATE TABLE public.invoices AS SELECT 17 AS number")
    with Admin(dsn=empty.admin_dsn) as admin:
        admin.apply_schema()
        admin.add_agent("ada")
    prefix = empty.value("SELECT role_prefix FROM tasks_internal.store")
    assert empty.value(ROLES, [prefix]) == 5

    empty.sql(removal)

    assert empty.value(ROLES, [prefix]) == 0
    assert empty.sql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'tasks%'") == []
    assert empty.value("SELECT number FROM public.invoices") == 17
    assert ada.add("Another store on this server goes on")["changed"]
