-- One depth-first walk of a graph whose nodes are numbered from 1. It visits each node and each edge once; a recursive
-- query would follow every path, and could not say which one closes a cycle.
--
-- Edge n says that `sources[n]` comes after `targets[n]`, and `sources` is sorted. The results:
--
--   ordered   the nodes by number, except that each is preceded by all that it comes after
--   depths    for each node, the sum of the weights along the heaviest chain that ends with it
--   circle    NULL, or the nodes of a cycle, with the first again at the end. The other results are then incomplete
CREATE OR REPLACE FUNCTION tasks_internal.walk_graph(
    weights integer[], sources integer[], targets integer[],
    OUT ordered integer[], OUT depths integer[], OUT circle integer[]
) LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    size constant integer := cardinality(weights);
    next_edge integer[] := array_fill(0, ARRAY[size]);
    -- 0 before a node's visit, its place in `path` during it, and -1 afterwards.
    marks integer[] := array_fill(0, ARRAY[size]);
    path integer[] := '{}';
    top integer;
    node integer;
    target integer;
BEGIN
    ordered := '{}';
    depths := weights;
    FOR edge IN REVERSE coalesce(cardinality(sources), 0)..1 LOOP
        next_edge[sources[edge]] := edge;
    END LOOP;
    FOR root IN 1..size LOOP
        CONTINUE WHEN marks[root] <> 0;
        top := 1;
        path[top] := root;
        WHILE top > 0 LOOP
            node := path[top];
            marks[node] := top;
            target := CASE WHEN sources[next_edge[node]] = node THEN targets[next_edge[node]] END;
            IF target IS NULL THEN
                marks[node] := -1;
                ordered := array_append(ordered, node);
                top := top - 1;
            ELSIF marks[target] = 0 THEN
                top := top + 1;
                path[top] := target;
            ELSIF marks[target] > 0 THEN
                circle := path[marks[target]:top] || target;
                RETURN;
            ELSE
                depths[node] := greatest(depths[node], depths[target] + weights[node]);
                next_edge[node] := next_edge[node] + 1;
            END IF;
        END LOOP;
    END LOOP;
END $$;

-- An object that gives each name's place in the list. Unlike array_position, a look-up in it doesn't read the whole.
CREATE OR REPLACE FUNCTION tasks_internal.places_of(names text[]) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_object_agg(name, place), '{}') FROM unnest(names) WITH ORDINALITY listed (name, place)
$$;
