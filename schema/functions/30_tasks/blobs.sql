-- Bytes, stored once under their CID. No profile reads this table: a caller first finds an artifact or
-- checkpoint of a task that it sees, so knowing a CID gives no access.

CREATE OR REPLACE FUNCTION tasks_internal.bytes_arg(args jsonb) RETURNS bytea
LANGUAGE plpgsql AS $$
DECLARE
    bytes bytea;
BEGIN
    BEGIN
        IF jsonb_typeof(args -> 'content_base64') IS DISTINCT FROM 'string' THEN
            RAISE data_exception;
        END IF;
        bytes := decode(args ->> 'content_base64', 'base64');
    EXCEPTION WHEN data_exception THEN
        PERFORM tasks_internal.refuse('invalid', 'content_base64 is missing or is not base64',
            hint => 'Pass the bytes in standard base64, with padding.');
    END;
    IF length(bytes) > 25 * 2^20 THEN
        PERFORM tasks_internal.refuse('too_large', 'the content is over the limit of 25 MiB',
            hint => 'Compress it, or split it.');
    END IF;
    RETURN bytes;
END $$;

-- Stores the bytes unless they are there, and returns their CID. The row stays locked, so that the sweep can't remove
-- it before the caller has attached it to a task.
CREATE OR REPLACE FUNCTION tasks_internal.store_blob(content bytea) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    wanted constant text := tasks_internal.bytes_cid(content);
BEGIN
    LOOP
        PERFORM FROM tasks_internal.blobs WHERE cid = wanted FOR KEY SHARE;
        EXIT WHEN FOUND;
        INSERT INTO tasks_internal.blobs VALUES (wanted, content) ON CONFLICT DO NOTHING;
    END LOOP;
    RETURN wanted;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.blob_json(wanted text) RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER AS $$
    SELECT jsonb_build_object('content_base64', replace(encode(bytes, 'base64'), E'\n', ''))
    FROM tasks_internal.blobs WHERE cid = wanted
$$;

CREATE OR REPLACE FUNCTION tasks_internal.is_bound(blob text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM tasks.task_artifacts WHERE cid = blob)
        OR EXISTS (SELECT FROM tasks.task_checkpoints WHERE cid = blob)
        OR EXISTS (SELECT FROM tasks_internal.staged_blobs WHERE cid = blob)
$$;

-- For the sweep. Returns how many were removed.
CREATE OR REPLACE FUNCTION tasks_internal.remove_unbound_blobs() RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    cutoff constant timestamptz := tasks_internal.now() - interval '48 hours';
    unbound text[];
    removed integer;
BEGIN
    DELETE FROM tasks_internal.staged_blobs WHERE (cid, profile) IN (
        SELECT cid, profile FROM tasks_internal.staged_blobs WHERE staged_at <= cutoff FOR UPDATE SKIP LOCKED);
    -- Lock, then look again: a binding may have committed meanwhile.
    unbound :=
        ARRAY(SELECT cid FROM tasks_internal.blobs WHERE NOT tasks_internal.is_bound(cid) FOR UPDATE SKIP LOCKED);
    DELETE FROM tasks_internal.blobs WHERE cid = ANY (unbound) AND NOT tasks_internal.is_bound(cid);
    GET DIAGNOSTICS removed = ROW_COUNT;
    RETURN removed;
END $$;
