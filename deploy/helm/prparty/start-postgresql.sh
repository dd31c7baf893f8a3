# Starts the bundled PostgreSQL. It needs only the server's own programs on PATH.

# Never at the end of a pipe: after a crash, the server ignores the old lock only if process 1 is its parent.
sql() { postgres --single -c exit_on_error=on -c log_min_error_statement=panic -D "$1" postgres >/dev/null; }

if [ ! -d "$PGDATA" ]; then
  # Made aside and moved, so that a start which is cut short leaves no half-made database.
  rm -rf "$PGDATA.new"
  initdb -D "$PGDATA.new" --username=postgres --encoding=UTF8 --locale=C.UTF-8 --auth-local=trust --auth-host=reject
  echo "host all prparty all scram-sha-256" >"$PGDATA.new/pg_hba.conf"
  echo "local all all trust" >>"$PGDATA.new/pg_hba.conf"
  sql "$PGDATA.new" <<END
CREATE ROLE prparty LOGIN
CREATE DATABASE prparty OWNER prparty
END
  mv "$PGDATA.new" "$PGDATA"
fi

chmod 700 "$PGDATA" # the kubelet may have opened it to the group
# The Secret decides, so losing or changing it never locks the reviews away.
sql "$PGDATA" <<END
ALTER ROLE prparty PASSWORD '$(printf %s "$PASSWORD" | sed "s/'/''/g")'
END
exec postgres -c listen_addresses='*'
