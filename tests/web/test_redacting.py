from tests.support.leaks import TOKEN


def test_only_the_owners_token_redacts_and_nothing_repeats_the_secret(http, ada, capfd, caplog):
    task = ada.add(TOKEN)["id"]
    answers = [
        http(name).post("/v1/redactions", json=body)
        for name, body in (("ada", {"secret": TOKEN}), ("owner", {"secret": [TOKEN]}), ("owner", {"secret": TOKEN}))
    ]
    assert [answer.status_code for answer in answers] == [403, 400, 200]
    assert answers[-1].json()["replaced"] == [{"place": "tasks.content", "rows": 1, "tasks": [task]}]
    assert "[redacted]" in http("ada").get(f"/v1/tasks/{task}").text
    assert TOKEN not in "".join([*(answer.text for answer in answers), *capfd.readouterr(), caplog.text])
