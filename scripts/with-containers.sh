#!/usr/bin/env bash
# Build both images, then run a command that can use `docker compose`: scripts/with-containers.sh COMMAND...
#
# With a Docker engine, that is all. Without one, Debian's Podman stands in. That needs root, and reaches no image
# registry: the base image is made from Debian's packages, and the wheels are downloaded beforehand.
set -euo pipefail
cd "$(dirname "$0")/.."
export COMPOSE_PROJECT_NAME=tabserve-check

if docker info >/dev/null 2>&1; then
  for target in serve train; do
    docker build --target "$target" --tag "$COMPOSE_PROJECT_NAME-$target" .
  done
  exec "$@"
fi

packages=(aardvark-dns buildah debootstrap iproute2 iptables netavark podman runc)
if [ "$(id -u)" != 0 ] || ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  echo "No Docker engine answers. Start one, or run this as root after: apt-get install ${packages[*]}" >&2
  exit 1
fi

work=${CONTAINERS_FOLDER:-$PWD/.venv/containers}
mkdir -p "$work/wheels"
export CONTAINERS_CONF=$work/containers.conf CONTAINERS_STORAGE_CONF=$work/storage.conf
cat >"$CONTAINERS_CONF" <<END
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[network]
network_config_dir = "$work/networks"
[engine]
runtime = "runc" # crun refuses hybrid cgroups
tmp_dir = "$work/state"
END
cat >"$CONTAINERS_STORAGE_CONF" <<END
[storage]
driver = "overlay"
graphroot = "$work/storage"
runroot = "$work/run"
END

base=docker.io/library/$(awk '$1 == "FROM" { print $2; exit }' Dockerfile)
if ! podman image exists "$base"; then
  # shellcheck disable=SC2016 # apt fills this in
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  root=$(mktemp -d "$work/base.XXXXXX")
  debootstrap --variant=minbase --include=python3,python3-venv,python-is-python3,ca-certificates \
    "${base##*-}" "$root" "$mirror" >"$work/debootstrap.log"
  printf '[global]\nno-index = true\nfind-links = /wheels\n' >"$root/etc/pip.conf"
  chmod 755 "$root"
  tar -C "$root" -c . | podman import --quiet --change ENV=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin - "$base"
  rm -r --one-file-system "$root"
fi

"${PYTHON:-python3}" -m pip download --quiet --dest "$work/wheels" -c constraints.txt '.[train,formats]' hatchling
for target in serve train; do
  podman build --quiet --format docker --layers=false --network none --pull=never \
    --volume "$work/wheels:/wheels:ro" --target "$target" --tag "docker.io/library/$COMPOSE_PROJECT_NAME-$target" .
done

# In a network namespace of their own, the engine and the command leave this machine's network alone.
export DOCKER_HOST=unix://$work/podman.sock SERVICE_LOG=$work/podman.log
# shellcheck disable=SC2016 # the inner shell fills these in
exec unshare --net bash -euc '
  ip link set lo up
  podman system service --time 0 "$DOCKER_HOST" 2>"$SERVICE_LOG" &
  trap "kill $!" EXIT
  timeout 60 bash -c "until docker info >/dev/null 2>&1; do sleep 0.5; done"
  "$@"
' - "$@"
