-- The owner registers public keys, and stores the signatures that the holder of the private key makes.

CREATE OR REPLACE FUNCTION tasks_internal.hex_arg(args jsonb, key text, digits integer) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    IF (args ->> key COLLATE "C" ~ '^[0-9a-f]+$' AND length(args ->> key) = digits) IS NOT TRUE THEN
        PERFORM tasks_internal.refuse('invalid', format('%s must be %s hexadecimal digits', key, digits),
            hint => 'Write them in lower case.');
    END IF;
    RETURN args ->> key;
END $$;

-- Lists the public keys that verify receipts, the current one first.
CREATE OR REPLACE FUNCTION tasks.receipt_key_list(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$
    SELECT tasks_internal.begin_operation(args, '{}');
    SELECT tasks_internal.whole_list(jsonb_agg(to_jsonb(k) ORDER BY retired_at DESC NULLS FIRST))
    FROM tasks.receipt_keys k;
$$;

-- Without `rotate` it only adds the first key. Returns the key that is current afterwards.
CREATE OR REPLACE FUNCTION tasks_internal.add_receipt_key(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    key tasks.receipt_keys;
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{public_key,rotate}', 'manages the receipt key'),
        tasks_internal.lock_named('receipt key');
    key.public_key := tasks_internal.hex_arg(args, 'public_key', 64);
    key.key_id := left(encode(sha256(decode(key.public_key, 'hex')), 'hex'), 16);
    key.created_at := tasks_internal.now();
    UPDATE tasks.receipt_keys SET retired_at = key.created_at
    WHERE retired_at IS NULL AND tasks_internal.flag_arg(args, 'rotate')
        AND NOT EXISTS (SELECT FROM tasks.receipt_keys WHERE key_id = key.key_id);
    INSERT INTO tasks.receipt_keys VALUES (key.*) ON CONFLICT DO NOTHING;
    RETURN (SELECT to_jsonb(k) FROM tasks.receipt_keys k WHERE retired_at IS NULL);
END $$;

-- Stores the signatures that it is given, each only once and only by the current key. Returns that key,
-- and the next receipts to sign.
CREATE OR REPLACE FUNCTION tasks_internal.sign_receipts(args jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    key tasks.receipt_keys;
    item jsonb;
BEGIN
    PERFORM tasks_internal.begin_administration(args, '{key_id,signatures}', 'signs receipts');
    SELECT * INTO key FROM tasks.receipt_keys WHERE retired_at IS NULL;
    FOREACH item IN ARRAY tasks_internal.objects_arg(args, 'signatures', 1000) LOOP
        UPDATE tasks.receipts SET key_id = key.key_id, signature = tasks_internal.hex_arg(item, 'signature', 128)
        WHERE task_id = tasks_internal.uuid_or_null(item ->> 'task_id') AND signature IS NULL
            AND key.key_id = args ->> 'key_id';
    END LOOP;
    RETURN jsonb_build_object('key_id', key.key_id, 'unsigned', ARRAY(
        SELECT jsonb_build_object('task_id', task_id, 'body', body) FROM tasks.receipts WHERE signature IS NULL
        ORDER BY created_at LIMIT 100));
END $$;

-- Registers the first public key for receipts, or with `rotate` replaces the current one.
CREATE OR REPLACE FUNCTION tasks.receipt_key_add(args jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.add_receipt_key(args) $$;

-- Stores signatures of receipts, and returns the next receipts to sign.
CREATE OR REPLACE FUNCTION tasks.receipt_sign(args jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE sql SECURITY DEFINER AS $$ SELECT tasks_internal.sign_receipts(args) $$;
