-- What a redaction tells the owner, and the events that it leaves.

CREATE OR REPLACE FUNCTION tasks_internal.tasks_in(findings tasks_internal.finding[], places text[] DEFAULT NULL)
RETURNS uuid[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT DISTINCT task FROM unnest(findings) f, unnest(f.tasks) task
        WHERE task IS NOT NULL AND coalesce(f.place = ANY (places), true) ORDER BY task)
$$;

-- One item for each place, without those that had nothing.
CREATE OR REPLACE FUNCTION tasks_internal.findings_json(findings tasks_internal.finding[]) RETURNS SETOF jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('place', place, 'rows', sum(rows), 'tasks', tasks_internal.tasks_in(findings, ARRAY[place]))
    FROM unnest(findings) WHERE rows > 0 GROUP BY place ORDER BY place COLLATE "C"
$$;

-- What no rewrite of the store reaches. An item with `places` is listed only if the secret was in one of them.
CREATE OR REPLACE FUNCTION tasks_internal.beyond_reach(replaced tasks_internal.finding[]) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_agg(jsonb_build_object('place', place, 'reason', reason, 'tasks', ids) ORDER BY number)
    FROM (VALUES
        (1, 'hashes', '{task_specs.input,task_attempts.output,task_evidence.output}'::text[],
            'The content ids and hashes of inputs and outputs stay, because others refer to them. They no longer match '
            'the text, and could confirm a guess of it.'),
        (2, 'content ids', '{blobs.bytes}',
            'Rewritten files have new content ids. Terms, receipts and outputs still name the old ones.'),
        (3, 'git', '{task_landings.diff}', 'It is in these tasks'' commits, and wherever those were pushed.'),
        (4, 'telegram', '{tasks.content,task_archive.content,task_questions.question,task_questions.options,
            task_questions.answer,task_attempts.summary,task_attempts.reason,task_events.reason}',
            'Messages that were already sent stay in the chat.'),
        (5, 'encoded copies', NULL, 'It is not found where it is compressed, encrypted or in base64.'),
        (6, 'backups', NULL, 'Earlier backups and exports keep it, and restoring one brings it back.'),
        (7, 'files', NULL, 'Worktrees, logs and agents'' own sessions keep it, and an agent may write it again.'),
        (8, 'disk', NULL,
            'PostgreSQL keeps old rows in its files until VACUUM FULL, and in its write-ahead log until that is reused.')
    ) limits (number, place, places, reason), tasks_internal.tasks_in(replaced, coalesce(places, '{}')) ids
    WHERE (places IS NULL OR ids <> '{}')
        AND (place <> 'telegram' OR EXISTS (SELECT FROM tasks_internal.subscriptions))
$$;

CREATE OR REPLACE FUNCTION tasks_internal.redaction_report(
    replaced tasks_internal.finding[], kept tasks_internal.finding[]
) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'rows', (SELECT coalesce(sum(rows), 0) FROM unnest(replaced)),
        'replaced', ARRAY(SELECT tasks_internal.findings_json(replaced)),
        'kept', ARRAY(
            SELECT item || jsonb_build_object('reason', coalesce(reason, 'Redaction has no rule for this column.'))
            FROM tasks_internal.findings_json(kept) item
            JOIN tasks_internal.redaction_columns ON place = item ->> 'place' ORDER BY place COLLATE "C"),
        'out_of_reach', tasks_internal.beyond_reach(replaced))
$$;

-- One event for the store, under an id of its own, and one on each task, so that its readers know why it changed.
CREATE OR REPLACE FUNCTION tasks_internal.log_redaction(replaced tasks_internal.finding[]) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO tasks.task_events (task_id, kind, actor, created_at, detail)
    SELECT task, 'redacted', 'owner', tasks_internal.now(), jsonb_build_object('places', array_agg(DISTINCT place))
    FROM unnest(replaced) f, unnest(f.tasks) task
    WHERE EXISTS (SELECT FROM tasks_internal.all_tasks() WHERE id = task) GROUP BY task
    UNION ALL
    SELECT gen_random_uuid(), 'store_redacted', 'owner', tasks_internal.now(),
        jsonb_build_object('places', array_agg(DISTINCT place), 'rows', sum(rows))
    FROM unnest(replaced) WHERE rows > 0 HAVING count(*) > 0
$$;
