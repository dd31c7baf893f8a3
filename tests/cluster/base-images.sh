#!/usr/bin/env bash
# For a machine that reaches a Debian mirror but no image registry: makes FOLDER/base.tar and
# FOLDER/postgresql.tar, which `docker import` turns into stand-ins for debian:trixie-slim and postgres:17.
# Needs root and debootstrap.
set -euo pipefail
mkdir -p "${1:?usage: base-images.sh FOLDER}"
cd "$1"
[ -f postgresql.tar ] && exit

pack() {
  # What the slim image leaves out.
  tar -C root --exclude='./usr/share/'{doc,info,locale,man}'/*' --exclude='./var/'{cache/apt,lib/apt/lists}'/*' \
    -cf partial.tar .
  mv partial.tar "$1"
}

rm -rf --one-file-system root
# debootstrap mounts /proc and /sys, which a namespace of its own takes away again even after a failure.
unshare --mount debootstrap --variant=minbase --include=ca-certificates,git,python3,python3-venv,tini trixie root >/dev/null
pack base.tar

mkdir root/etc/postgresql-common
echo 'create_main_cluster = false' >root/etc/postgresql-common/createcluster.conf
printf '#!/bin/sh\nexit 101\n' >root/usr/sbin/policy-rc.d
chmod +x root/usr/sbin/policy-rc.d
cp /etc/hosts root/etc/hosts
DEBIAN_FRONTEND=noninteractive LC_ALL=C chroot root sh -ec '
  groupadd --system --gid 999 postgres
  useradd --system --uid 999 --gid 999 postgres
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends -o Dpkg::Use-Pty=0 postgresql-17' >/dev/null
pack postgresql.tar
rm -rf --one-file-system root
