-- A streamed secret may be cut anywhere, into any number of messages. So the texts of one attempt, kind and stream are
-- searched as one.

-- With `recent`, looks only at the `known` tasks and at those with a message since; see rows.sql.
CREATE OR REPLACE FUNCTION tasks_internal.transcripts_with(secret tasks_internal.secret, known uuid[], recent xid)
RETURNS uuid[] LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    wanted constant uuid[] := known || ARRAY(
        SELECT DISTINCT task_id FROM tasks.task_messages WHERE recent IS NOT NULL AND age(xmin) <= age(recent));
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT task_id FROM tasks.task_messages
        WHERE (recent IS NULL OR task_id = ANY (wanted)) AND jsonb_typeof(payload -> 'text') = 'string'
        GROUP BY task_id, attempt, kind, payload -> 'stream'
        HAVING tasks_internal.has_hint(string_agg(payload ->> 'text', '' ORDER BY seq), secret.hints));
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.redact_transcripts(secret tasks_internal.secret, wanted uuid[])
RETURNS tasks_internal.finding LANGUAGE plpgsql AS $$
DECLARE
    result tasks_internal.finding;
BEGIN
    WITH pieces AS (
        SELECT task_id, seq, payload ->> 'text' AS piece, min(seq) OVER stream AS stream_id,
            (sum(octet_length(payload ->> 'text')) OVER stream)::integer - octet_length(payload ->> 'text') AS start
        FROM tasks.task_messages WHERE task_id = ANY (wanted) AND jsonb_typeof(payload -> 'text') = 'string'
        WINDOW stream AS (PARTITION BY task_id, attempt, kind, payload -> 'stream' ORDER BY seq)),
    streams AS MATERIALIZED (
        SELECT task_id, stream_id, tasks_internal.secret_spans(string_agg(piece, '' ORDER BY seq), secret) AS spans
        FROM pieces GROUP BY task_id, stream_id),
    changed AS (
        UPDATE tasks.task_messages m SET payload = payload || jsonb_build_object('text',
            tasks_internal.without_spans(convert_to(piece, 'UTF8'), start, spans, '[redacted]'))
        FROM pieces p JOIN streams USING (task_id, stream_id)
        WHERE (m.task_id, m.seq) = (p.task_id, p.seq) AND spans && int4range(start, start + octet_length(piece))
        RETURNING m.task_id)
    SELECT 'task_messages.payload', count(*), array_agg(DISTINCT task_id) INTO result FROM changed;
    RETURN result;
END $$;
