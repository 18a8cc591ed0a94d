"""The HTTP routes, from the server's OpenAPI document."""

from collections import defaultdict

from taskdb import Client
from taskdb.web.app import create_app
from taskdb.web.site import Site
from tests.generated.markdown import first_sentence, table

PAGE = "docs/reference/http.md"


def blocks(_store, admin):
    areas = defaultdict(list)
    for path, operations in create_app(Site(admin, "http://localhost")).openapi()["paths"].items():
        for verb, operation in operations.items():
            method = operation["summary"].lower().replace(" ", "_")
            areas[operation["tags"][0]].append(
                (
                    f"`{verb.upper()} {path}`",
                    f"`{method}`" if hasattr(Client, method) else "",
                    first_sentence(operation.get("description")),
                )
            )
    headings = ("Route", "Python method", "What it does")
    return {"routes": "\n".join(f"### {area}\n\n{table(headings, rows)}" for area, rows in areas.items())}
