-- What the generators share. It runs before each, with the variables `scale` and `seed` set. One may replace a macro.
CREATE TEMP MACRO bits(i, salt) AS hash(xor(hash(i::BIGINT), (salt * 7919 + getvariable('seed'))::UBIGINT));
CREATE TEMP MACRO below(i, salt, n) AS (bits(i, salt) % n::UBIGINT)::INTEGER;
CREATE TEMP MACRO unit(i, salt) AS bits(i, salt) / 18446744073709551616.0::DOUBLE;
CREATE TEMP MACRO skewed(i, salt, n) AS floor(n * pow(unit(i, salt), 3))::INTEGER;
CREATE TEMP MACRO sometimes(i, salt, share, value) AS if(unit(i, salt) < share, NULL, value);
CREATE TEMP MACRO scaled(n) AS greatest(10, (n * getvariable('scale'))::BIGINT);
CREATE TEMP MACRO one_of(i, salt, choices) AS choices[1 + skewed(i, salt, len(choices))];
CREATE TEMP MACRO spelled(n) AS translate(substr(md5(n::VARCHAR), 1, 4 + n % 5), '0123456789', 'ghilmnorst');
CREATE TEMP MACRO word(i, salt) AS spelled(skewed(i, salt, 30000));
