-- File paths, e-mail addresses and IP addresses in free text.

-- Tuned to pass and/or, v1.2.3, 12:30:45, std::vector, /api/users and React/Next.js.
CREATE OR REPLACE VIEW tasks_internal.private_patterns (kind, pattern) AS VALUES
    ('an e-mail address', '[\w.%+-]+@(?:[\w-]+\.)+(?!png\M|jpe?g\M|svg\M)[a-zA-Z]{2,}\M'),
    ('an IP address',
        '(?<![[:alnum:].])(?:(?:25[0-5]|2[0-4]\d|[01]?\d?\d)\.){3}(?:25[0-5]|2[0-4]\d|[01]?\d?\d)(?!\w|\.\d)'),
    ('an IP address', '(?<![\w:])(?:[\da-fA-F]{1,4}:){7}[\da-fA-F]{1,4}(?![\w:])'),
    ('an IP address', '(?<![\w:])(?<!\w\[)(?=[a-fA-F:]{0,39}\d)(?:[\da-fA-F]{1,4}(?::[\da-fA-F]{1,4}){0,6})?::'
        '(?:[\da-fA-F]{1,4}(?::[\da-fA-F]{1,4}){0,6})?(?![\w:])'),
    -- From a home, the working folder, a drive, a share or a file: link.
    ('a file path', '(?<![\w./])(?:~[a-z_]*|\.\.?|\$\{?HOME\}?|%[A-Z]+%|[a-zA-Z]:|\\\\[\w.-]+|file:/*)[/\\][\w.$-]\S*'),
    -- From a well-known folder, also after a redirect or a compiler's flag.
    ('a file path', '(?:(?<![\w/<.])|(?<=\W-[A-Z]))/(?:etc|home|root|tmp|var|usr|opt|srv|mnt|Users)\M\S*'),
    -- From the root: two levels, or a file name.
    ('a file path',
        '(?<![\w/<*)\]}>.])(?<!GET |POST |PUT |PATCH |DELETE )/(?!api/|v\d+/)(?:[\w.-]+/[\w.-]|[\w-]*\.[a-z])\S*'),
    -- Relative, and ending in a file name.
    ('a file path', '(?:[\w.-]*\w[/\\])+(?!(?:Node|Next|Nest|Nuxt|Vue|React|Express|Three|Chart|D3)\.js\M)'
        '[\w.-]*\.(?!x\M)[a-z][a-z\d]{0,5}\M(?![/.]\w)');

-- What private detail the text holds, or NULL, with enough of its start to find it. The path of a web
-- link is no file path or IP address.
CREATE OR REPLACE FUNCTION tasks_internal.private_detail(value text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('%s (%s…)', kind, left(substring(examined FROM pattern), 4))
    FROM regexp_replace(value, 'https?://([^\s/?#)>"]*)[^\s?)>"]*', ' \1 ', 'gi') without_links,
        tasks_internal.private_patterns,
        LATERAL (SELECT CASE kind WHEN 'an e-mail address' THEN value ELSE without_links END) chosen (examined)
    WHERE examined ~ pattern LIMIT 1
$$;

-- The text with each such detail replaced by its kind. A web link is cut down to its host. Taking out
-- too much costs little here, so user@host and any word with two slashes go too.
CREATE OR REPLACE FUNCTION tasks_internal.redacted(value text) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    detail tasks_internal.private_patterns;
BEGIN
    -- Each pattern needs one of these, and most titles have none.
    IF value !~ '[@/\\]|::|\d\.\d|\w:\w' THEN
        RETURN value;
    END IF;
    value := regexp_replace(value, 'https?://(?:[^\s/]*@)?([^\s/?#]*)\S*', '\1', 'gi');
    FOR detail IN SELECT * FROM tasks_internal.private_patterns LOOP
        value := regexp_replace(value, detail.pattern, format('[%s]', substring(detail.kind FROM ' (.*)')), 'g');
    END LOOP;
    value := regexp_replace(value, '[\w.-]+@[a-zA-Z][\w.-]*', '[address]', 'g');
    RETURN regexp_replace(value, '[^\s/\\]*[/\\][^\s/\\]*[a-zA-Z][^\s/\\]*[/\\]\S*', '[file path]', 'g');
END $$;
