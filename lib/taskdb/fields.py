"""The fields that a caller sets on a task, and how each is offered and shown.

The CLI's options, `show`, the console, MCP's `task_show`, export and import all read this table. What a field
accepts is decided in SQL, by fields.sql. docs/guides/development.md has the steps for adding one.
"""

from typing import Literal, NamedTuple

# text: one line. prose: many lines, or `-` for standard input. name: letters, digits and ._- alone.
# names: a list of names. sentences: a list of free text. time: a day or a moment. task: another task's id.
# interval: how often.
Shape = Literal["text", "prose", "name", "names", "sentences", "time", "interval", "task", "priority"]


class Field(NamedTuple):
    key: str
    # As --help prints it: the flags, then a word for the value.
    option: str
    # In `show` and the console. None for a field that they show in a place of its own.
    label: str | None
    help: str
    shape: Shape = "text"
    # Offered by the shell. What is accepted is up to the database.
    choices: tuple[str, ...] = ()
    # Among the first options in --help.
    everyday: bool = False
    # `list`, `ready` and `board` take it as a filter.
    filters: bool = False


# fmt: off
FIELDS = (
    Field("description", "--description -d TEXT", None, "The detail; - reads it from standard input.", "prose",
          everyday=True),
    Field("priority", "--priority -p 0-3", "Priority", "0 none, 1 normal, 2 high, 3 urgent; the words work too.",
          "priority", ("none", "normal", "high", "urgent"), everyday=True, filters=True),
    Field("due", "--due WHEN", "Due", '2027-01-31, "2027-01-31 17:00", tomorrow, friday, "in 3 days".', "time",
          everyday=True),
    Field("project", "--project NAME", "Project", "The project.", "name", everyday=True, filters=True),
    Field("repo", "--repo NAME", "Repo", "The git repository: api, or acme/api.", "name", filters=True),
    Field("target", "--target NAME", "Target", "The host or service concerned.", "name", filters=True),
    Field("tags", "--tag NAME", "Tags", "A label to find it by. Repeatable.", "names", everyday=True, filters=True),
    Field("kind", "--kind KIND", None, "story, which has slices; or slice.", choices=("story", "slice"),
          everyday=True, filters=True),
    Field("parent_id", "--parent ID", None, "The story of a slice.", "task", everyday=True, filters=True),
    Field("scope", "--scope SCOPE", "Scope", "personal, team or fleet.", choices=("personal", "team", "fleet"),
          filters=True),
    Field("team", "--team NAME", "Team", "The team whose members share it.", filters=True),
    Field("source", "--source NAME", "Source", "manual, session, inbox (untrusted) or any other name.", filters=True),
    Field("correlation_id", "--correlation-id TEXT", "Correlation", "Groups related tasks.", filters=True),
    Field("assignee", "--assignee AGENT", "Assignee", "The agent who is to do it.", everyday=True, filters=True),
    Field("allowed_profiles", "--allow-profile AGENT", "Allowed", "Only these agents may take it. Repeatable.",
          "names"),
    Field("acceptance", "--acceptance TEXT", None, "Something that must be true when it is done. Repeatable.",
          "sentences", everyday=True),
    Field("not_before", "--not-before WHEN", "Not before", "Not ready until then: a time as for --due, or 2h.", "time"),
    Field("every", "--every DURATION", "Every", 'When it ends, add the next: 12h, day, "2 weeks", month.', "interval"),
)
# fmt: on


def keys_of(shape: Shape) -> tuple[str, ...]:
    return tuple(field.key for field in FIELDS if field.shape == shape)
