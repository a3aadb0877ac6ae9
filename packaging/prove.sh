#!/usr/bin/env bash
# Installs what build.sh made as a user would, and leaves a screenshot of each in dist/. It must run as root.
# The .deb and the tarball go into a minimal Debian with no Python; the wheel and a git URL into fresh environments.
source "$(dirname "$0")/setup.sh"
install_system_packages "${qt_libraries[@]}" debootstrap xvfb xdotool imagemagick git
work=$(mktemp -d)
chmod 755 "$work"
debian=$work/debian
Xvfb -displayfd 3 -screen 0 1366x768x24 -ac 3>"$work/display" 2>/dev/null &
xvfb=$!
trap 'kill $xvfb; rm -rf --one-file-system "$work"' EXIT

debootstrap --variant=minbase bookworm "$debian" >/dev/null
chmod 1777 "$debian/dev/shm"  # as a booted system has it
cp "$root"/dist/*.deb "$debian/tmp/aisim.deb"
chroot "$debian" sh -ec 'apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/aisim.deb
  useradd --create-home user' >/dev/null 2>&1
if chroot "$debian" sh -c 'command -v python3'; then exit 1; fi
tar -C "$debian/home/user" -xf "$root"/dist/*.tar.gz
export DISPLAY=:$(<"$work/display")

as_user() { exec chroot --userspec=user:user "$debian" env -i HOME=/home/user PATH=/usr/bin DISPLAY="$DISPLAY" LANG=C.UTF-8 "$@"; }
at_home() { cd "$work" && exec env -u PYTHONPATH HOME="$work" "$@"; }

check() {
  local name=$1 began
  shift
  ("$@" --version) | grep 'compiled kernel'
  ("$@" sweep five_node five_node_tour --vary 'noc->hbm:bw_gbs=100,200' --jobs 2) | grep '643 ns'
  ("$@" model h100_sxm Llama-3.1-8B --batch 1 --isl 1024) | grep -m1 'By source: silicon'
  ("$@" verify --op softmax) | grep -c pass
  began=$(date +%s%N)
  ("$@") &
  local app=$! window
  window=$(timeout 60 sh -c 'until xdotool search --onlyvisible --name aisim; do sleep 0.05; done')
  echo "$name: a window after $((($(date +%s%N) - began) / 1000000)) ms"
  sleep 3
  xdotool mousemove 600 700 windowfocus "$window" key ctrl+4 sleep 5
  import -window root "$root/dist/$name.png"
  xdotool key ctrl+q
  wait $app
}

check deb as_user aisim
check tarball as_user /home/user/aisim/aisim
for source in wheel:"$(echo "$root"/dist/*.whl)" git:"git+file://$root"; do
  python3 -m venv "$work/${source%%:*}"
  "$work/${source%%:*}/bin/pip" install --quiet --disable-pip-version-check "${source#*:}"
  check "${source%%:*}" at_home "$work/${source%%:*}/bin/aisim"
done
