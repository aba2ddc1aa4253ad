-- Writes one major version's catalog. Run it against a server of that version that preloads
-- pg_stat_statements, auto_explain and pg_prewarm:
--   psql -Xq --csv -t -f dump.sql >17.csv
LOAD 'plpgsql';
SELECT lower(name), context, vartype, unit, min_val, max_val, array_to_string(enumvals, '|')
FROM pg_settings ORDER BY lower(name) COLLATE "C";
