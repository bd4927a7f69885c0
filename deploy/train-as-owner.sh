#!/bin/sh
# Train as whoever owns the mounted models folder, so that new files belong to the host's user.
set -eu
umask 022 # the server runs as another user, and must be able to read them
mkdir -p "$TABSERVE_MODELS"
if [ "$(id -u)" = 0 ]; then
  exec setpriv --reuid "$(stat -c %u "$TABSERVE_MODELS")" --regid "$(stat -c %g "$TABSERVE_MODELS")" \
    --clear-groups tabserve train "$@"
fi
exec tabserve train "$@"
