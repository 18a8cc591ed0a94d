-- Moving credits. A *hold* sets credits aside in the account "@held" until an order ends: the poster's price, or the
-- worker's bond. Only `move_credits` writes a transfer or a balance, and the role of the public functions has no right
-- to. To avoid deadlocks, accounts are locked after the task, all at once, in order of name.

CREATE OR REPLACE FUNCTION tasks_internal.lock_accounts(names text[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    account text;
BEGIN
    FOR account IN SELECT DISTINCT wanted FROM unnest(names) wanted WHERE wanted IS NOT NULL ORDER BY 1 LOOP
        INSERT INTO tasks.ledger_accounts VALUES (account, 0) ON CONFLICT DO NOTHING;
        PERFORM FROM tasks.ledger_accounts WHERE name = account FOR UPDATE;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.move_credits(
    kind text, debit text, credit text, amount bigint, hold tasks.ledger_holds, reason text DEFAULT NULL
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tasks_internal.lock_accounts(array_remove(array_remove(ARRAY[debit, credit], '@mint'), '@held'));
    INSERT INTO tasks.ledger_transfers (kind, debit, credit, amount, task_id, hold_id, reason, created_at)
    VALUES (kind, debit, credit, amount, hold.task_id, hold.id, reason, tasks_internal.now());
    UPDATE tasks.ledger_accounts SET balance = balance + CASE name WHEN credit THEN amount ELSE -amount END
    WHERE name IN (debit, credit);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.open_hold(task uuid, hold_kind text, account text, credits bigint)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    available bigint;
    hold tasks.ledger_holds;
BEGIN
    IF credits = 0 THEN
        RETURN;
    END IF;
    SELECT balance INTO available FROM tasks.ledger_accounts WHERE name = account FOR UPDATE;
    IF coalesce(available, 0) < credits THEN
        PERFORM tasks_internal.refuse('conflict',
            format('the %s is %s credits, and %s has %s', hold_kind, credits, account, coalesce(available, 0)),
            hint => format('The owner adds credits with `task-db ledger grant %s AMOUNT`.', account));
    END IF;
    INSERT INTO tasks.ledger_holds (task_id, kind, payer, amount) VALUES (task, hold_kind, account, credits)
    RETURNING * INTO hold;
    PERFORM tasks_internal.move_credits(hold_kind || '_held', account, '@held', credits, hold);
END $$;

-- Ends the task's open hold of this kind, if it has one. With no payee, the credits go back.
CREATE OR REPLACE FUNCTION tasks_internal.settle_hold(task uuid, hold_kind text, payee text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    hold tasks.ledger_holds;
BEGIN
    UPDATE tasks.ledger_holds SET settled_at = tasks_internal.now()
    WHERE task_id = task AND kind = hold_kind AND settled_at IS NULL RETURNING * INTO hold;
    IF FOUND THEN
        PERFORM tasks_internal.move_credits(
            CASE WHEN hold_kind = 'price' THEN CASE WHEN payee IS NULL THEN 'refunded' ELSE 'paid' END
                WHEN payee IS NULL THEN 'bond_returned' ELSE 'bond_slashed' END,
            '@held', coalesce(payee, hold.payer), hold.amount, hold);
    END IF;
END $$;

CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE
ON tasks.ledger_transfers FOR EACH STATEMENT EXECUTE FUNCTION tasks_internal.refuse_rewrite();
