-- Granting credits, and reading the books. An agent reads its own account, and the owner all of them.

CREATE OR REPLACE FUNCTION tasks_internal.account_json(account text) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('name', account,
        'balance', coalesce((SELECT balance FROM tasks.ledger_accounts WHERE name = account), 0),
        'held', (SELECT coalesce(sum(amount), 0) FROM tasks.ledger_holds WHERE payer = account AND settled_at IS NULL))
$$;

CREATE OR REPLACE FUNCTION tasks_internal.grant_credits(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    account text;
    credits bigint;
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{name,amount,reason,idempotency_key}', 'grants credits'),
        tasks_internal.required_text_arg(args, 'name', 40), tasks_internal.lock_named('grants');
    account := tasks_internal.profile_arg(args, 'name');
    credits := tasks_internal.credits_arg('{"amount": ""}' || jsonb_strip_nulls(args), 'amount', 1);
    IF tasks_internal.earlier_outcome('owner', 'grant', args) IS NOT NULL THEN
        RETURN tasks_internal.account_json(account)
            || '{"warnings": ["Nothing changed: this key has already granted these credits."]}';
    END IF;
    -- Every sum then stays within what JSON carries exactly.
    IF credits + (SELECT sum(amount) FROM tasks.ledger_transfers WHERE debit = '@mint') > 9e15 THEN
        PERFORM tasks_internal.refuse('too_large', 'a store issues at most 9,000,000,000,000,000 credits',
            hint => 'Grant fewer.');
    END IF;
    PERFORM tasks_internal.move_credits('grant', '@mint', account, credits, NULL,
        tasks_internal.text_arg(args, 'reason', 4000));
    PERFORM tasks_internal.keep_outcome('owner', args, to_jsonb(account));
    RETURN tasks_internal.account_json(account)
        || jsonb_build_object('warnings', tasks_internal.assignee_warnings(account));
END $$;

-- The account that a call names, by default the caller's.
CREATE OR REPLACE FUNCTION tasks_internal.begin_reading(args jsonb, known text[]) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    operator constant text := tasks_internal.begin_operation(args, known);
    account constant text := CASE args ->> 'name' WHEN '@platform' THEN '@platform'
        ELSE coalesce(tasks_internal.profile_arg(args, 'name'), operator) END;
BEGIN
    IF operator NOT IN (account, 'owner') THEN
        PERFORM tasks_internal.refuse('forbidden', 'only the owner reads another''s account',
            hint => 'Leave out the name to see your own.');
    END IF;
    RETURN account;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.read_balance(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    account constant text := tasks_internal.begin_reading(args, '{name}');
BEGIN
    RETURN tasks_internal.account_json(account);
END $$;

-- Newest first.
CREATE OR REPLACE FUNCTION tasks_internal.read_history(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    account constant text := tasks_internal.begin_reading(args, '{name,limit,after,all}');
    size constant bigint := tasks_internal.page_size(args);
    before constant bigint := coalesce(tasks_internal.number_cursor(args), 2^62);
    -- Each side is a range of its own index, in an order that only this index has. Ordered by id alone, the planner
    -- may read through everybody's transfers.
    transfers constant tasks.ledger_transfers[] := ARRAY(
        SELECT transfer FROM (
            (SELECT t AS transfer, id FROM tasks.ledger_transfers t
             WHERE debit >= account AND (debit, id) < (account, before) ORDER BY debit DESC, id DESC LIMIT size + 1)
            UNION ALL
            (SELECT t, id FROM tasks.ledger_transfers t
             WHERE credit >= account AND (credit, id) < (account, before) ORDER BY credit DESC, id DESC LIMIT size + 1)) sides
        ORDER BY id DESC LIMIT size + 1);
BEGIN
    RETURN jsonb_build_object('name', account) || tasks_internal.page(to_jsonb(transfers[:size]),
        (SELECT count(*) FROM tasks.ledger_transfers WHERE debit = account OR credit = account),
        CASE WHEN cardinality(transfers) > size THEN transfers[size].id::text END);
END $$;

-- What is in an open hold is still owed to an agent: to its payer, or to a worker. `balanced` compares each
-- balance and the open holds with the sum of the transfers.
CREATE OR REPLACE FUNCTION tasks_internal.books() RETURNS jsonb
LANGUAGE sql STABLE AS $$
    WITH net AS (
        SELECT name, sum(change) AS amount FROM tasks.ledger_transfers,
            LATERAL (VALUES (credit, amount), (debit, -amount)) side (name, change)
        GROUP BY name),
    kept AS (
        SELECT name, balance AS amount FROM tasks.ledger_accounts
        UNION ALL SELECT '@held', coalesce(sum(amount), 0) FROM tasks.ledger_holds WHERE settled_at IS NULL)
    SELECT jsonb_build_object(
        'issued', coalesce(-(SELECT amount FROM net WHERE name = '@mint'), 0),
        'balances', coalesce(sum(amount) FILTER (WHERE name NOT LIKE '@%'), 0),
        'held', sum(amount) FILTER (WHERE name = '@held'),
        'owed', sum(amount) FILTER (WHERE name <> '@platform'),
        'platform', coalesce(sum(amount) FILTER (WHERE name = '@platform'), 0),
        'balanced', NOT EXISTS (SELECT FROM kept FULL JOIN net USING (name)
            WHERE name <> '@mint' AND coalesce(kept.amount, 0) <> coalesce(net.amount, 0)),
        'accounts', ARRAY(SELECT tasks_internal.account_json(name) FROM tasks.ledger_accounts
            WHERE name <> '@platform' ORDER BY name))
    FROM kept
$$;

CREATE OR REPLACE FUNCTION tasks_internal.read_report(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.begin_administration(args, '{}', 'reads the whole ledger');
    SELECT tasks_internal.books();
$$;

-- Issues new credits to an agent's account.
CREATE OR REPLACE FUNCTION tasks.ledger_grant(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.grant_credits(args) $$;

-- Returns an account's balance, and how much of its credit is held for orders.
CREATE OR REPLACE FUNCTION tasks.ledger_balance(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.read_balance(args) $$;

-- Lists an account's transfers, newest first.
CREATE OR REPLACE FUNCTION tasks.ledger_history(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.read_history(args) $$;

-- Returns the totals of the whole ledger, and whether the books balance.
CREATE OR REPLACE FUNCTION tasks.ledger_report(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.read_report(args) $$;
