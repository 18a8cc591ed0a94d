"""Commands for the files of a task: artifacts and checkpoints."""

from typing import Any

import click

from taskdb.cli import queue_views
from taskdb.cli.files import deliver, read_upload
from taskdb.cli.options import attempt_option, client, given, json_option, paging_options, task_argument, together
from taskdb.cli.output import count, show
from taskdb.errors import Invalid

any_path = click.Path(readable=False, allow_dash=True)
file_argument = together(
    click.argument("file", required=False, type=any_path),
    click.option("--file", "named_file", metavar="FILE", type=any_path, help="The same as FILE; - is standard input."),
)
content_type_option = click.option("--content-type", metavar="TYPE", help="By default, guessed from the file's name.")
of_attempt_option = click.option("--attempt", type=int, metavar="N", help="Only of this attempt.")
out_option = click.option("--out", "-o", metavar="FILE", type=any_path, help="Where to save it, instead of stdout.")


def _one_of(argument: str | None, option: str | None, name: str) -> str:
    if (argument is None) == (option is None):
        raise click.UsageError(f"Give one {name}.")
    return argument or option or ""


@click.group()
def artifacts() -> None:
    """Store and fetch a task's files, by their hash.

    \b
    Examples:
      task-db artifacts upload 3f2a report.html
      task-db artifacts list 3f2a
      task-db artifacts download 3f2a CID --out report.html
    """


@artifacts.command()
@file_argument
@content_type_option
@click.option("--team", metavar="NAME", help="Let this team's members bind it too.")
@json_option
def stage(file: str | None, named_file: str | None, content_type: str | None, team: str | None, as_json: bool) -> None:
    """Keep a file for 48 hours, for `add --reference` to bind."""
    content, _, guessed = read_upload(_one_of(file, named_file, "FILE"))
    staged = client().stage_artifact(content, content_type=content_type or guessed, team=team)
    show(staged, as_json, lambda _: [staged["cid"]])


@artifacts.command()
@task_argument
@file_argument
@click.option("--title", help="By default, the file's name.")
@click.option("--kind", metavar="NAME", help="A label, such as log or report.")
@content_type_option
@attempt_option
@json_option
def upload(task_id: str, file: str | None, named_file: str | None, as_json: bool, **options: Any) -> None:
    """Attach a file to your running attempt."""
    content, title, content_type = read_upload(_one_of(file, named_file, "FILE"))
    labels = {"title": title, "content_type": content_type, **given(options)}
    artifact = client().upload_artifact(task_id, content, **labels)
    show(artifact, as_json, lambda _: [artifact["cid"]])


@artifacts.command("list")
@task_argument
@of_attempt_option
@paging_options
@json_option
def list_artifacts(task_id: str, as_json: bool, **options: Any) -> None:
    """List a task's inputs and its attempts' outputs."""
    show(client().artifacts(task_id, **given(options)), as_json, queue_views.artifacts)


@artifacts.command()
@task_argument
@click.argument("cid", required=False)
@click.option("--cid", "named_cid", metavar="CID", help="The same as CID.")
@of_attempt_option
@out_option
@json_option
def download(
    task_id: str, cid: str | None, named_cid: str | None, attempt: int | None, out: str | None, as_json: bool
) -> None:
    """Fetch an artifact, and check it against its hash."""
    deliver(client().download_artifact(task_id, _one_of(cid, named_cid, "CID"), attempt=attempt), out, as_json)


@click.group()
def checkpoint() -> None:
    """Save and fetch an agent's session, for a retry or a continuation.

    \b
    Examples:
      task-db checkpoint save 3f2a session.jsonl
      task-db checkpoint get 3f2a --out session.jsonl
    """


@checkpoint.command()
@task_argument
@file_argument
@attempt_option
@json_option
def save(task_id: str, file: str | None, named_file: str | None, attempt: int | None, as_json: bool) -> None:
    """Save your attempt's checkpoint, in place of its last."""
    content = read_upload(path := _one_of(file, named_file, "FILE"))[0]
    if path == "-" and not content:
        raise Invalid("standard input is empty", "Check the command that wrote it. The last checkpoint is kept.")
    saved = client().save_checkpoint(task_id, content, attempt=attempt)
    show(saved, as_json, lambda _: [f"Saved {count(saved['size'], 'byte')} for attempt {saved['attempt']}."])


@checkpoint.command()
@task_argument
@click.option("--attempt", type=int, metavar="N", help="That of this attempt, instead of the latest.")
@out_option
@json_option
def get(task_id: str, attempt: int | None, out: str | None, as_json: bool) -> None:
    """Fetch a checkpoint."""
    deliver(client().checkpoint(task_id, attempt=attempt), out, as_json)
