-- A secret in the bytes of artifacts, checkpoints and staged files. Clients check bytes against their content id, so
-- rewritten bytes are stored under a new one.

-- Text is rewritten like any other. In other bytes the secret is overwritten with as many asterisks, which keeps the
-- offsets in an archive or a database file. UTF-16 is such bytes, with a zero between the letters.
CREATE OR REPLACE FUNCTION tasks_internal.bytes_without(bytes bytea, secret tasks_internal.secret) RETURNS bytea
LANGUAGE plpgsql STABLE AS $$
DECLARE
    needle bytea;
    stars text;
BEGIN
    RETURN convert_to(tasks_internal.text_without(convert_from(bytes, 'UTF8'), secret, '[redacted]'), 'UTF8');
EXCEPTION WHEN character_not_in_repertoire THEN
    FOR needle, stars IN
        SELECT decode(spelled, 'hex'), overwritten
        FROM (
            SELECT unnest(ARRAY[secret.plain, replace(secret.plain, E'\n', E'\r\n'),
                tasks_internal.json_escaped(secret.plain), tasks_internal.ascii_escaped(secret.plain)])
            UNION SELECT word FROM regexp_split_to_table(secret.plain, '\s+') word
                WHERE tasks_internal.folded(word) = ANY (secret.forms)) forms (form),
            LATERAL (
                SELECT encode(convert_to(form, 'UTF8'), 'hex'), repeat('2a', octet_length(form))
                UNION ALL
                SELECT left(regexp_replace(encode(convert_to(form, 'UTF8'), 'hex'), '..', '\&00', 'g'), -2),
                    left(repeat('2a00', octet_length(form)), -2)) encodings (spelled, overwritten)
        ORDER BY length(form) DESC
    LOOP
        IF position(needle IN bytes) > 0 THEN
            bytes := decode(replace(encode(bytes, 'hex'), encode(needle, 'hex'), stars), 'hex');
        END IF;
    END LOOP;
    RETURN bytes;
END $$;

-- Points all that had the old bytes at the new ones, and deletes the old. Returns the tasks that had them.
CREATE OR REPLACE FUNCTION tasks_internal.replace_blob(old_cid text, content bytea) RETURNS uuid[]
LANGUAGE plpgsql AS $$
DECLARE
    new_cid constant text := tasks_internal.store_blob(content);
    owners constant uuid[] := ARRAY(SELECT task_id FROM tasks.task_artifacts WHERE cid = old_cid
        UNION SELECT task_id FROM tasks.task_checkpoints WHERE cid = old_cid);
BEGIN
    -- Two files that differed only in the secret are now one.
    DELETE FROM tasks.task_artifacts a WHERE cid = old_cid AND EXISTS (SELECT FROM tasks.task_artifacts twin
        WHERE (twin.task_id, twin.attempt, twin.cid, twin.title)
            = (a.task_id, a.attempt, new_cid, replace(a.title, old_cid, new_cid)));
    DELETE FROM tasks_internal.staged_blobs
    WHERE cid = old_cid AND profile IN (SELECT profile FROM tasks_internal.staged_blobs WHERE cid = new_cid);

    UPDATE tasks.task_artifacts SET cid = new_cid, size = length(content), title = replace(title, old_cid, new_cid)
    WHERE cid = old_cid;
    UPDATE tasks.task_checkpoints SET cid = new_cid, size = length(content) WHERE cid = old_cid;
    UPDATE tasks_internal.staged_blobs SET cid = new_cid, size = length(content) WHERE cid = old_cid;
    UPDATE tasks.task_specs SET task_references = replace(task_references::text, old_cid, new_cid)::jsonb
    WHERE task_id = ANY (owners);
    UPDATE tasks.task_events SET detail = replace(detail::text, old_cid, new_cid)::jsonb
    WHERE task_id = ANY (owners) AND kind = 'artifact_added';
    DELETE FROM tasks_internal.blobs WHERE cid = old_cid;
    RETURN owners;
END $$;

-- With `recent`, looks only at the `known` ones and at what was written since; see rows.sql.
CREATE OR REPLACE FUNCTION tasks_internal.blobs_with(secret tasks_internal.secret, known text[], recent xid)
RETURNS text[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(SELECT cid FROM tasks_internal.blobs
        WHERE CASE WHEN recent IS NULL OR cid = ANY (known) OR age(xmin) <= age(recent)
            THEN tasks_internal.bytes_without(bytes, secret) <> bytes END);
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.redact_blobs(secret tasks_internal.secret, cids text[])
RETURNS tasks_internal.finding LANGUAGE plpgsql AS $$
DECLARE
    wanted text;
    owners uuid[] := '{}';
BEGIN
    FOREACH wanted IN ARRAY cids LOOP
        owners := owners || tasks_internal.replace_blob(wanted,
            (SELECT tasks_internal.bytes_without(bytes, secret) FROM tasks_internal.blobs WHERE cid = wanted));
    END LOOP;
    RETURN ROW('blobs.bytes'::text, cardinality(cids)::bigint, owners);
END $$;
