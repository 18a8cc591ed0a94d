-- Text on its way to a chat. Private details are taken out, as private_text.sql defines them, but a path inside the
-- repository stays: nobody can answer "Delete [file path]?".

-- Only the latest hundred are kept. One level, such as /home, would be everybody's.
CREATE OR REPLACE FUNCTION tasks_internal.note_checkout(given text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF given ~ '^(/[^/]+){2,}$' OR given IN ('/app', '/code', '/repo', '/src', '/workspace') THEN
        INSERT INTO tasks_internal.checkouts VALUES (given, tasks_internal.now())
        ON CONFLICT (folder) DO UPDATE SET seen_at = excluded.seen_at;
        DELETE FROM tasks_internal.checkouts
        WHERE folder IN (SELECT folder FROM tasks_internal.checkouts ORDER BY seen_at DESC OFFSET 100);
    END IF;
END $$;

-- Records the `folder` at the top of a checkout, so that Telegram gets a path inside it as a relative one.
CREATE OR REPLACE FUNCTION tasks.notify_checkout(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.begin_request(args, '{folder}');
    SELECT tasks_internal.note_checkout(tasks_internal.required_text_arg(args, 'folder', 1000));
    SELECT '{}'::jsonb;
$$;

-- A worker's worktrees are known by their shape: TASKS_HOME/workspaces/DIGEST/NAME. On macOS that home has a space.
CREATE OR REPLACE FUNCTION tasks_internal.with_relative_paths(value text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    top text;
BEGIN
    IF strpos(value, '/workspaces/') > 0 THEN
        value := regexp_replace(value,
            '(?<![\w./])~?(?:/(?:Application Support|[^\s/:,;"''`]+))*/workspaces/'
            '(?:landing-)?[0-9a-f]{12}/[\w.-]+/(?=[\w.])', '', 'g');
    END IF;
    FOR top IN SELECT folder FROM tasks_internal.checkouts WHERE strpos(value, folder || '/') > 0 ORDER BY length(folder) DESC
    LOOP
        value := regexp_replace(value, '(?<![\w./~])' || regexp_replace(top, '(\W)', '\\\1', 'g') || '/(?=[\w.])', '', 'g');
    END LOOP;
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION tasks_internal.is_relative_path(word text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT strpos(word, '/') > 0
        -- From the root, a home, a variable, a drive, a parent folder, a compiler's flag or another host.
        AND word !~ '(^|[^\w.*\])}-])/|[~$%\\]|\.\./|(^|[^\w-])-\w+/|:[\w.-]*[a-zA-Z][\w.-]*/|(^|[^\w/])Users/'
        -- An address without its scheme.
        AND word !~ '(^|[^\w./-])\w[\w.-]*\.[a-zA-Z]{2,}(:\d+)?/'
        -- A key in base 64.
        AND NOT (word ~ '[A-Za-z\d+/]{30}' AND word ~ '[A-Z]{2}' AND word ~ '\d' AND word !~ '\.[a-z]')
$$;

CREATE OR REPLACE FUNCTION tasks_internal.outgoing_text(value text) RETURNS text
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER AS $$
DECLARE
    -- Stands in for a slash that is to stay. It is from Unicode's private use area.
    kept_slash constant text := U&'\E000';
    piece text[];
    marked text := '';
    -- A private path may have spaces, as /Users/ada/Acme Corp/plan.md has. Its later words look like relative paths.
    may_go_on boolean := false;
BEGIN
    IF strpos(value, '/') = 0 THEN
        RETURN tasks_internal.redacted(value);
    END IF;
    FOR piece IN
        SELECT regexp_matches(tasks_internal.with_relative_paths(replace(value, kept_slash, '')), '(\S*)(\s*)', 'g')
    LOOP
        IF NOT may_go_on AND tasks_internal.is_relative_path(piece[1]) THEN
            piece[1] := replace(piece[1], '/', kept_slash);
        ELSE
            may_go_on := piece[2] = ' ' AND piece[1] !~ '\w\.\w{1,6}$|[,.;:?!)"''`]$'
                AND (piece[1] ~ '[/\\]\w' OR (may_go_on AND piece[1] ~ '^[^a-z]'));
        END IF;
        marked := marked || piece[1] || piece[2];
    END LOOP;
    RETURN replace(tasks_internal.redacted(marked), kept_slash, '/');
END $$;
