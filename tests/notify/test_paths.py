"""Paths inside the repository stay in a message, and private details don't."""

import subprocess

from tests.notify.test_digests import worker

WORKTREE = "workspaces/0123456789ab/39d1d023-0000-4000-8000-000000000000"
KEPT = [
    "Delete src/app.py?",
    "Is `lib/taskdb/web/api.py:12` or ./scripts/test wrong?",
    "tests/a/test_b.py::test_c fails (see docs/guides/, .github/workflows/ci.yml).",
    "app/[id]/page.tsx and src/**/*.ts on feature/login/v2",
]
CHANGED = {
    "Edit /home/ada/my shop/src/app.py or /home/ada/my shop/README.md?": "Edit src/app.py or README.md?",
    f"In /home/ada/.local/share/task-db/{WORKTREE}/src/a/b.py": "In src/a/b.py",
    f'File "/Users/ada/Library/Application Support/task-db/{WORKTREE}/a.py"': 'File "a.py"',
    "/home/ada/my shop/../taxes/2026.pdf": "[file path]",
    "/home/ada/my shop2/src/app.py": "[file path] [file path]",
    "Copy /etc/hosts to conf/hosts.txt": "Copy [file path] to conf/hosts.txt",
    "/Users/ada/My Big Client/plan.docx": "[file path] Big [file path]",
    "~/.ssh/id_rsa ../other/x.py $HOME/a/b C:\\Users\\ada\\x.txt": " ".join(["[file path]"] * 4),
    "db1.corp.example/admin/keys": "[file path]",
    "mail/ada@example.com/x and logs/10.0.0.1/x": "mail/[e-mail address]/x and logs/[IP address]/x",
    "key aB3dEfGhIjKLM/n0PqRsTuV/wXyZ1aBcDEFGH2ij": "key [file path]",
    "conf/very-secret-value/a.txt": "conf/[secret]/a.txt",
}


def test_repository_paths_stay_and_private_ones_go(notify, telegram, ada, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "very-secret-value")
    worker(ada)("stopped", folder="/home/ada/my shop"), notify()
    expected = {text: text for text in KEPT} | CHANGED
    for text in expected:
        ada.ask(ada.add("task")["id"], text)
    notify()
    assert dict(zip(expected, (text.split("\n\n")[1] for text in telegram.texts), strict=True)) == expected


def test_a_question_from_a_checkout_keeps_its_options_apart(notify, telegram, store, tmp_path):
    subprocess.run(["git", "init", "-q", shop := tmp_path / "shop"], check=True)
    (ada := store.client("ada")).folder = str(shop)
    ada.ask(ada.add(f"Tidy {shop}/src")["id"], "Which?", ["src/a.py", "src/b.py"]), notify()
    assert (telegram.texts[0].startswith("[ada] Tidy src:"), list(telegram.buttons(1))) == (
        True,
        ["src/a.py", "src/b.py"],
    )
