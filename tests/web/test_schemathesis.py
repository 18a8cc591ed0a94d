import subprocess
import sys
from pathlib import Path

from tests.support.orders import deliver, post
from tests.support.server import ORIGINAL_ENVIRONMENT

EXAMPLES = ORIGINAL_ENVIRONMENT.get("TASKS_TEST_EXAMPLES", "4")


def test_schemathesis_finds_no_server_error(http, site, ada, bob, tmp_path):
    # With a real id, a request gets past the look-up.
    order = post(bob, assignee="ada")
    ada.claim(order)
    deliver(bob, post(ada))
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"path.id" = "{order}"\n"body.wait" = 0\n"query.wait" = 0\n'
    )
    arguments = [
        *("run", f"{site.url}/v1/openapi.json", "--header", f"Authorization: Bearer {http('ada').token}"),
        *("--checks", "not_a_server_error", "--phases", "fuzzing", "--mode", "all", "--max-examples", EXAMPLES),
        *("--generation-deterministic", "--exclude-path", "/v1/events/stream", "--suppress-health-check", "all"),
    ]
    done = subprocess.run([Path(sys.executable).with_name("schemathesis"), *arguments], capture_output=True, text=True)
    assert (done.returncode, " passed" in done.stdout) == (0, True), done.stdout[-5000:]
