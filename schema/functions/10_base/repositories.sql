-- How a repository is passed, stored and matched.
--
-- A caller passes one string, which `repo_arg` reads:
--
--   api                    a name alone, which stands for every repository of that name
--   acme/api               the whole path of its address. A path of one part is written "/api"
--   acme/api|me/api-fork   then what else this clone has been known as, such as a fork's own origin
--
-- A row stores the first word in two columns: `repo`, its short name, and `repo_path`, which is NULL for a name alone.
-- Two paths match if they are the same. Where either side has only a name, the names decide. Letter case never counts.
-- The later words only find rows, and one that is a name finds only those that have no path.
--
-- To match many rows, work out `keys := repo_keys(here)` once, and test each with `is_in_repo(repo, repo_path, keys)`.

CREATE OR REPLACE FUNCTION tasks_internal.repo_arg(args jsonb, key text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    value constant text := tasks_internal.text_arg(args, key, 2000);
BEGIN
    IF value IS NULL THEN
        RETURN NULL;
    ELSIF value ~ '[:@]' THEN
        -- Not quoted, because an address may hold a password.
        PERFORM tasks_internal.refuse('invalid', format('%s takes a name or a path, not an address', key),
            hint => 'Give the part after the host, such as acme/api.');
    ELSIF strpos(value, '/') = 0 AND strpos(value, '|') = 0 THEN
        RETURN tasks_internal.checked_name(value, key);
    ELSIF '|' || value COLLATE "C" !~ '^(\|([\w.-]{1,64}|[\w.~+%-]*(/[\w.~+%-]+)+))+/?$' OR value ~ '(^|[|/])\.\.?(/|$)'
    THEN
        PERFORM tasks_internal.refuse('invalid',
            format('%s %s is not a valid name or path', key, tasks_internal.quoted(value)),
            hint => 'Give a name such as api, or the path of its address, such as acme/api.');
    END IF;
    RETURN regexp_replace(rtrim(value, '/'), '^([^|]*/[^/|]+)\.git$', '\1', 'i');
END $$;

-- The repository that a query keeps to. "ALL", in capitals, stands for none in particular.
CREATE OR REPLACE FUNCTION tasks_internal.wanted_repo(args jsonb) RETURNS text
LANGUAGE sql AS $$ SELECT nullif(tasks_internal.repo_arg(args, 'repo'), 'ALL') $$;

CREATE OR REPLACE FUNCTION tasks_internal.repo_name(here text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    word constant text := split_part(here, '|', 1);
    last_part constant text := split_part(word, '/', -1);
BEGIN
    IF last_part = word THEN
        RETURN word;
    END IF;
    RETURN coalesce(
        nullif(left(btrim(regexp_replace(last_part, '(%[0-9a-fA-F]{2})+|[~+%]', '-', 'g'), '-'), 64), ''), 'unnamed');
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.repo_path(here text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN strpos(split_part(here, '|', 1), '/') > 0
        THEN lower(ltrim(split_part(here, '|', 1), '/') COLLATE "C") END COLLATE "default"
$$;

-- A row's repository as a caller would pass it.
CREATE OR REPLACE FUNCTION tasks_internal.repo_spelling(repo text, repo_path text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN repo_path IS NULL THEN repo WHEN strpos(repo_path, '/') = 0 THEN '/' || repo_path ELSE repo_path END
$$;

-- A path may name a client or a folder, so where every agent reads it, it is *veiled*: "~~" and its digest, then the
-- short name. A veiled path has the same digest, and so matches as before.
CREATE OR REPLACE FUNCTION tasks_internal.path_digest(repo_path text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN repo_path LIKE '~~________________/%' THEN substr(repo_path, 3, 16)
        ELSE left(encode(sha256(decode(repo_path, 'escape')), 'hex'), 16) END
$$;

CREATE OR REPLACE FUNCTION tasks_internal.veiled_path(repo text, repo_path text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT '~~' || tasks_internal.path_digest(repo_path) || '/' || lower(repo COLLATE "C") COLLATE "default"
$$;

-- One short word for a row's repository, without a slash: "api", or with a path "api:" and its digest.
CREATE OR REPLACE FUNCTION tasks_internal.repo_key(repo text, repo_path text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT (lower(repo COLLATE "C") || coalesce(':' || tasks_internal.path_digest(repo_path), '')) COLLATE "default"
$$;

-- The keys of the rows that belong to `here`. "api:" stands for every path of that name.
CREATE OR REPLACE FUNCTION tasks_internal.repo_keys(here text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    word text;
    name text;
    key text;
    keys text[] := '{}';
BEGIN
    FOREACH word IN ARRAY string_to_array(here, '|') LOOP
        name := tasks_internal.repo_key(tasks_internal.repo_name(word), NULL);
        FOREACH key IN ARRAY ARRAY[name,
            CASE WHEN strpos(word, '/') > 0 THEN tasks_internal.repo_key(name, tasks_internal.repo_path(word))
                WHEN keys = '{}' THEN name || ':' END]
        LOOP
            IF key IS NOT NULL AND key <> ALL (keys) THEN
                keys := keys || key;
            END IF;
        END LOOP;
    END LOOP;
    RETURN keys;
END $$;

-- NULL if the row has no repository, or there are no keys. The names are compared first, to spare most rows the digest.
CREATE OR REPLACE FUNCTION tasks_internal.is_in_repo(repo text, repo_path text, keys text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN repo_path IS NOT NULL AND lower(repo COLLATE "C") = ANY (keys)
        THEN lower(repo COLLATE "C") || ':' = ANY (keys) OR tasks_internal.repo_key(repo, repo_path) = ANY (keys)
        ELSE lower(repo COLLATE "C") = ANY (keys) END
$$;
