import pytest


@pytest.fixture
def rewritten(ada, owner):
    """What becomes of these notes when a secret is redacted."""

    def redact(secret, *texts):
        task = ada.add("task")["id"]
        for text in texts:
            ada.note(task, text)
        owner.redact(secret)
        return [note["text"] for note in sorted(ada.show(task, all=True)["notes"], key=lambda note: note["id"])]

    return redact
