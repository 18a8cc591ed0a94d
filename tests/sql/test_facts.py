"""What is remembered about a repository: who sees it, who changes it, and what fits in a brief."""


def test_a_fact_is_kept_with_its_author_until_it_is_forgotten(ada):
    fact = ada.remember("Tests need  a\ndatabase", "api")
    assert [(each["text"], each["author"]) for each in ada.facts("api")["items"]] == [("Tests need a database", "ada")]
    ada.forget(fact["id"][:8])
    assert ada.facts()["total"] == 0


def test_a_brief_has_the_owners_facts_and_then_the_newest_that_fit(store, ada, owner):
    for client, text in ((owner, "rule"), (ada, "old"), (ada, "new"), (ada, "long " * 50)):
        client.remember(text, "api")
    found = within(store, "ada", "api", 50)
    assert ([fact["text"] for fact in found["items"]], found["total"]) == (["rule", "new"], 4)
    assert found["items"][0].keys() == {"id", "text", "author"}


def within(store, name, repo, budget=4000):
    """What a brief would have. No profile can call the helper, so a public function is made for it."""
    prefix = store.value("SELECT role_prefix FROM tasks_internal.store")
    store.sql(
        "CREATE OR REPLACE FUNCTION tasks.probe(repo text, budget integer) RETURNS jsonb LANGUAGE sql SECURITY DEFINER"
        f" AS $$ SELECT tasks_internal.facts_within(repo, budget) $$; GRANT CREATE ON SCHEMA tasks TO {prefix}api;"
        f" ALTER FUNCTION tasks.probe OWNER TO {prefix}api; GRANT EXECUTE ON FUNCTION tasks.probe TO {prefix}agent"
    )
    return store.connect(name).execute("SELECT tasks.probe(%s, %s)", [repo, budget]).fetchone()[0]
