-- What redaction does with each column. The columns come from the catalogue, so a new one of text, text[] or JSON is
-- rewritten with no change here. One of another type that can hold text needs a rule, and a test fails until it has one.
--
--   prose   rewritten, with "[redacted]"
--   name    rewritten, with "redacted", which keeps a name valid
--   fixed   the store depends on its value, so a "secret" that is found here is refused
--   kept    can't be rewritten, and is reported
--   bytes   rewritten by files.sql
--   index   rebuilt from the rewritten text
--   exempt  can't hold anybody's text

-- A rule with no table is for the columns of that name in every table.
CREATE OR REPLACE VIEW tasks_internal.redaction_rules AS
SELECT substring(place FROM '^(.*)\.') AS table_name, substring(place FROM '[^.]*$') AS column_name, treatment, reason
FROM (VALUES
    ('name', 'It must stay a valid name.',
        '{tags,project,repo,repo_path,target,source,assignee,allowed_profiles,reviewer,reviewers_above,declined,viewers,
        lane,branch,landed_branch,content_type,error_code,task_artifacts.kind,model_runs.task,client_projects.name,
        team_members.profile}'),
    ('fixed', 'the name of an agent, a team or a task type', '{profiles.name,role_name,teams.name,task_types.name}'),
    ('fixed', 'a content id or a hash',
        '{cid,input_cid,output_cid,output_sha256,terms_sha256,criteria_sha256,sha256,tokens.hash}'),
    ('fixed', 'the timetable of a recurring task', '{every,cadence}'),
    ('fixed', 'an age of the store''s retention', '{retention.history,retention.transcripts,retention.diffs}'),
    ('fixed', 'the id of a commit', '{commit,tip_commit,base_commit,work_commit,approved_commit,landed_commit}'),
    ('fixed', 'a key, a signature or the hash of a password', '{key_id,public_key,signature,verifier}'),
    ('fixed', 'the id of a Telegram chat or message', '{chat,chat_moved_to,message_id}'),
    ('fixed', 'the store''s schema',
        '{role_prefix,schema_version.name,checksum,functions_checksum,recorded_catalogue.object,
        recorded_catalogue.definition}'),
    ('kept', 'The terms of an order are hashed, and its receipt repeats them.', '{task_orders.terms}'),
    ('kept', 'A receipt is signed, and other receipts hold its hash.', '{receipts.body}'),
    ('bytes', 'The bytes are stored under their hash.', '{blobs.bytes}'),
    ('index', 'Its words are split and stemmed, so the secret can''t be found in it.',
        '{search_documents.document,search_documents.unread}'),
    ('exempt', 'The store makes it, as a hash or at random.', '{request_digest,token_sha256,redaction_pads.pad}')
) rule (treatment, reason, places), unnest(places::text[]) place;

-- Every column but those of numbers, flags and times. `treatment` is NULL where a rule is missing. `as_text` and `task`
-- are SQL: the column's value as text, and the id of the row's task.
CREATE OR REPLACE VIEW tasks_internal.redaction_columns AS
SELECT c.oid::regclass AS relation, attname::text AS column_name, relname || '.' || attname AS place, type,
    coalesce(rule.treatment, CASE WHEN type IN ('uuid', 'uuid[]') THEN 'fixed'
        WHEN type IN ('text', 'character varying', 'text[]', 'jsonb', 'json') THEN 'prose' END) AS treatment,
    coalesce(rule.reason, CASE WHEN type IN ('uuid', 'uuid[]') THEN 'an id' END) AS reason,
    format(CASE type WHEN 'text[]' THEN 'to_jsonb(%I)::text' WHEN 'bytea' THEN 'encode(%I, ''escape'')'
        ELSE '%I::text' END, attname) AS as_text,
    CASE WHEN relname IN ('tasks', 'task_archive') THEN 'id'
        WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'task_id') THEN 'task_id'
        ELSE 'NULL::uuid' END AS task
FROM pg_class c
JOIN pg_namespace n ON n.oid = relnamespace
JOIN pg_attribute a ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
CROSS JOIN format_type(atttypid, NULL) type
LEFT JOIN LATERAL (
    SELECT * FROM tasks_internal.redaction_rules
    WHERE column_name = attname AND coalesce(table_name = relname, true) ORDER BY table_name LIMIT 1) rule ON true
WHERE relkind = 'r' AND nspname IN ('tasks', 'tasks_internal')
    AND rtrim(type, '[]') NOT IN ('boolean', 'smallint', 'integer', 'bigint', 'numeric', 'real', 'double precision',
        'date', 'interval', 'timestamp with time zone');
